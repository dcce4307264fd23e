"""Call a team server's actions over HTTP."""

import ssl
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import orjson

from terragraph.model import errors
from terragraph.model.errors import InvalidInputError, ServerError, TerragraphError

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
PATIENT_SECONDS = 60


def checked_url(url: str) -> str:
    """The scheme, host and port of a server's address. With no scheme, it is HTTPS."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or parts.username is not None or parts.path.strip("/") or parts.query:
        raise InvalidInputError(
            "That is no server's address. Give only its host, as in https://memory.example.com"
        )
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.casefold().removesuffix(usual_port)}"


def is_in_clear(url: str) -> bool:
    """Whether others on the network could read what is sent there."""
    return url.startswith("http:") and urlsplit(url).hostname not in LOOPBACK_HOSTS


def _explained(cause: object) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({cause.verify_message}). For a private authority, "
            "set SSL_CERT_FILE."
        )
    if isinstance(cause, ssl.SSLError):
        return "it did not answer in TLS. If it has none, start the address with http://."
    return f"{getattr(cause, 'strerror', None) or cause}. Check the address, or try again later."


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the token to a host that the user never named."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class Connection:
    def __init__(self, url: str, token: str, timeout: float = PATIENT_SECONDS) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._timeout = timeout
        # A proxy could read the token of a request that has no TLS.
        self._opener = build_opener(_NoRedirects, ProxyHandler({} if url[:5] == "http:" else None))

    def call(self, action: str, /, **arguments: object) -> Any:
        """Raises the server's own error, or ServerError if there is no proper answer."""
        try:
            body = orjson.dumps(arguments)
        except TypeError as error:
            raise InvalidInputError(f"That cannot be sent to the server: {error}.") from None
        try:
            request = Request(f"{self._url}/api/{action}", body, self._headers)
            with self._opener.open(request, timeout=self._timeout) as reply:
                return orjson.loads(reply.read())["result"]
        except HTTPError as error:
            with error:
                raise self._error_in(error) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise ServerError(f"Cannot reach {self._url}: {_explained(cause)}") from None
        except (ValueError, KeyError, TypeError):
            raise self._stranger("with something else") from None

    def _error_in(self, reply: HTTPError) -> TerragraphError:
        if reply.code == 413:
            return InvalidInputError("The request is too large for the server, or for its proxy.")
        try:
            document = orjson.loads(reply.read())
            kind = getattr(errors, document["error_type"])
            if issubclass(kind, TerragraphError):
                error: TerragraphError = kind(str(document["error"]))
                return error
        except (OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError):
            pass
        if reply.code >= 500:
            return ServerError(
                f"{self._url} answered {reply.code} {reply.reason}. Try again later."
            )
        return self._stranger(f"{reply.code} {reply.reason}")

    def _stranger(self, answer: str) -> ServerError:
        return ServerError(
            f"{self._url} answered {answer}, and not as a terragraph team server. "
            "Check the address."
        )
