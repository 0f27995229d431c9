"""The speed of the embedded model through HTTP, beside llama.cpp's server."""
