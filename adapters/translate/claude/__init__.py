"""What Claude's two protocols, Anthropic's Messages and Bedrock's Converse, have in common."""
