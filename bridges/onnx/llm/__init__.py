"""This package holds a language model and what decodes it: its vocabulary, chat template, sampling and grammars."""
