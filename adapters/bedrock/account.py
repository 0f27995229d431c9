"""This module finds the AWS region and credentials, and makes the headers that authenticate a request."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, TypeVar

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from yarl import URL

from adapters import delivery
from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError

T = TypeVar("T")
MAX_LOOKUP_SECONDS = 30
DEFAULT_SIGNING_REGION = "us-east-1"
_CREDENTIALS_ADVICE = "Set AWS_BEDROCK_API_KEY, AWS_PROFILE, or AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY."


class Account:
    """This class holds the AWS region and credentials of one endpoint, and finds each on first use.

    botocore reads files and may call AWS for credentials, so its work runs in a thread.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._variables = endpoint.variables
        self._region = self._variables.get("AWS_REGION") or self._variables.get("AWS_DEFAULT_REGION")
        self._credentials: Any = None

    async def region(self) -> str:
        """Return the region from the variables or the AWS profile. Raise `GatewayError` if none is valid."""
        if not self._region:
            self._region = await _run_in_thread(lambda: self._make_session().get_config_variable("region"))
        region = self._region or ""
        if not region and self._endpoint.base_url:
            # If the user has set the address, the region is only a word in the signature.
            region = DEFAULT_SIGNING_REGION
        if not re.fullmatch("[a-z0-9-]+", region):
            message = "Bedrock needs a region. Set AWS_REGION to one such as us-east-1 in the env file, and reload."
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")
        return region

    async def headers(self, method: str, url: URL, body: bytes | None) -> dict[str, str]:
        """Return the headers that authenticate a request: the API key if there is one, or else a SigV4 signature."""
        if self._endpoint.api_key:
            return self._endpoint.key_headers()
        region = await self.region()

        def sign() -> dict[str, str]:
            request = AWSRequest(method, str(url), {"content-type": "application/json"}, body or b"")
            credentials = self._find_credentials().get_frozen_credentials()
            SigV4Auth(credentials, "bedrock", region).add_auth(request)
            return dict(request.headers)

        return await _run_in_thread(sign)

    def _find_credentials(self) -> Any:
        """Return the credentials from the variables, or else from botocore's own search. This method blocks."""
        if not self._credentials:
            # The variables are read here because botocore would not see those of the env file.
            access_key = self._variables.get("AWS_ACCESS_KEY_ID")
            secret_key = self._variables.get("AWS_SECRET_ACCESS_KEY")
            if access_key and secret_key:
                self._credentials = Credentials(access_key, secret_key, self._variables.get("AWS_SESSION_TOKEN"))
            else:
                self._credentials = self._make_session().get_credentials()
        if not self._credentials:
            message = f"No AWS credentials were found. {_CREDENTIALS_ADVICE}"
            raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401)
        return self._credentials

    def _make_session(self) -> Session:
        return Session(profile=self._variables.get("AWS_PROFILE"))


async def _run_in_thread(work: Callable[[], T]) -> T:
    """Run blocking botocore work in a thread, with a timeout, and raise its failures as `GatewayError`."""
    try:
        async with asyncio.timeout(MAX_LOOKUP_SECONDS):
            with delivery.not_yet_sent():
                return await asyncio.to_thread(work)
    except TimeoutError:
        raise GatewayError(
            ErrorCode.TIMEOUT, f"Looking for AWS credentials took over {MAX_LOOKUP_SECONDS} s."
        ) from None
    except (BotoCoreError, ClientError, OSError) as error:
        message = f"The AWS credentials cannot be used: {str(error).rstrip('.')}. {_CREDENTIALS_ADVICE}"
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401) from None
