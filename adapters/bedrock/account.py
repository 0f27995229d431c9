"""The region, and the headers that say who is asking."""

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
_ADVICE = "Set AWS_BEDROCK_API_KEY, AWS_PROFILE, or AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY."


class Account:
    """botocore reads files and may call AWS for credentials, so its work runs in a thread."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._variables = endpoint.variables
        self._region = self._variables.get("AWS_REGION") or self._variables.get("AWS_DEFAULT_REGION")
        self._credentials: Any = None

    async def region(self) -> str:
        if not self._region:
            self._region = await _in_thread(lambda: self._session().get_config_variable("region"))
        # Beside an address of the user's own, the region is only a word in the signature.
        region = self._region or ("us-east-1" if self._endpoint.base_url else "")
        if not re.fullmatch("[a-z0-9-]+", region):
            message = "Bedrock needs a region. Set AWS_REGION to one such as us-east-1, and restart Hobgate."
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")
        return region

    async def headers(self, method: str, url: URL, body: bytes | None) -> dict[str, str]:
        if self._endpoint.api_key:
            return self._endpoint.key_headers()
        region = await self.region()

        def sign() -> dict[str, str]:
            request = AWSRequest(method, str(url), {"content-type": "application/json"}, body or b"")
            SigV4Auth(self._find_credentials().get_frozen_credentials(), "bedrock", region).add_auth(request)
            return dict(request.headers)

        return await _in_thread(sign)

    def _find_credentials(self) -> Any:
        if not self._credentials:
            # botocore would not see the env file.
            key, secret, token = (
                self._variables.get(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")
            )
            self._credentials = Credentials(key, secret, token) if key and secret else self._session().get_credentials()
        if not self._credentials:
            raise GatewayError(ErrorCode.PERMISSION_DENIED, f"No AWS credentials were found. {_ADVICE}", status=401)
        return self._credentials

    def _session(self) -> Session:
        return Session(profile=self._variables.get("AWS_PROFILE"))


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        async with asyncio.timeout(MAX_LOOKUP_SECONDS):
            with delivery.not_yet_sent():
                return await asyncio.to_thread(work)
    except TimeoutError:
        raise GatewayError(
            ErrorCode.TIMEOUT, f"Looking for AWS credentials took over {MAX_LOOKUP_SECONDS} s."
        ) from None
    except (BotoCoreError, ClientError, OSError) as error:
        message = f"The AWS credentials cannot be used: {str(error).rstrip('.')}. {_ADVICE}"
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401) from None
