"""This package speaks Amazon Bedrock's Converse protocol.

It uses botocore to find credentials, sign requests and read the frames of a stream.

A model is an id, an inference profile or an ARN. An ARN hides the family, so it gets thinking and cache points only
from a user's profile. adapters/families/bedrock.toml has each family's rules. Bedrock refuses beta flags that it lacks,
so only those in the profile's `betas` are sent. Converse takes five documents, so any further one goes as its text.

These rules are tested against a fake built from botocore's service model and recorded requests, not against Bedrock.
"""

from importlib.util import find_spec

from adapters.errors import missing_extra

if not find_spec("botocore"):
    raise missing_extra("Bedrock", "bedrock")
