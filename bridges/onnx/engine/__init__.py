"""From tokens to the next token's logits, as fast as the model allows."""
