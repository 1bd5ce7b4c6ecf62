"""What is believed of a proxy in front of the server."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def assume_https(get_response: Handler) -> Handler:
    """With an HTTPS public URL, only a proxy that reports plain HTTP causes a redirect.

    Otherwise a proxy that reports nothing would loop, and a health check would be sent away.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.SECURE_PROXY_SSL_HEADER:
            request.META.setdefault(*settings.SECURE_PROXY_SSL_HEADER)
        return get_response(request)

    return middleware


def throttled_address(request: HttpRequest) -> str:
    """With no public URL there is no proxy, and a local process could claim a new address for each guess."""
    return request.META.get("REMOTE_ADDR", "") if settings.PUBLIC_URL else "127.0.0.1"
