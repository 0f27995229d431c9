"""This package gives tool calls to models that lack them or get them wrong.

`prompt` describes the tools in the prompt. `scanner` and `forms` find the calls in the model's text. `check` and
`validation` compare each call with its tool's schema.
"""
