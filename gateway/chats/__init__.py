"""This package keeps the console's chats and their images, for each key."""
