"""This package holds what Claude's two protocols, Anthropic's Messages and Bedrock's Converse, have in common."""
