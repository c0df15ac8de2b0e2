"""Keeping other sites out. A page from anywhere can make a browser call a loopback port."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOrigin:
    """Refuses a foreign Host, which is how DNS rebinding shows, and a call from another origin."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        app = self.app
        if scope["type"] == "http" and not _is_ours(Headers(scope=scope), scope["path"]):
            app = JSONResponse({"detail": "Only this computer's own page may call this."}, 403)
        await app(scope, receive, send_guarded)


def _is_ours(headers: Headers, path: str) -> bool:
    host = headers.get("host", "")
    # An image tag sends no Origin. A link to the page itself may come from anywhere.
    own_site = headers.get("sec-fetch-site", "none") in ("same-origin", "none") or path == "/"
    own_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    return bool(_LOOPBACK.fullmatch(host)) and own_origin and own_site
