"""Amazon Bedrock's Converse protocol. botocore finds credentials, signs and reads frames."""

from importlib.util import find_spec

from adapters.errors import missing_extra

if not find_spec("botocore"):
    raise missing_extra("Bedrock", "bedrock")
