"""This package speaks Amazon Bedrock's Converse protocol.

It uses botocore to find credentials, sign requests and read the frames of a stream.
"""

from importlib.util import find_spec

from adapters.errors import missing_extra

if not find_spec("botocore"):
    raise missing_extra("Bedrock", "bedrock")
