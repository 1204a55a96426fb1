"""The HTTP application, which serves the page's files, limits requests and reports errors as JSON."""

import functools
import json
import threading
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from scorpion_agents._util.settings import validated
from scorpion_agents.web.routes import ROUTES, Context
from scorpion_agents.web.search_pool import SearchPool
from scorpion_agents.web.starts import Opening
from scorpion_env import InputError, Replay

MAX_REQUEST_BYTES = 2 * Replay.MAX_BYTES  # Base64 makes an uploaded replay larger.

_STATIC = Path(__file__).with_name("static")
# On some Windows machines, `mimetypes` reports scripts as plain text, and browsers refuse to run them.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(
    opening: Opening, host_names: list[str], hints_ready: threading.Event | None = None
) -> Starlette:
    """Return the application. It accepts only requests for one of `host_names`, where `*` means any."""
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
    pools = {"hint": SearchPool(4), "search": SearchPool(2)}

    def send_file(request: Request) -> Response:
        path = files.get(request.path_params.get("name", "index.html"))
        if path is None:
            raise HTTPException(404, "there is no such page; the game is at /")
        return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])

    async def answer(request: Request) -> Response:
        route = ROUTES.get(request.path_params["name"])
        if route is None:
            raise HTTPException(404, "there is no such request; reload the page")
        asked = validated(route.request_type, await _read_json(request), "the request")
        abandoned = threading.Event()
        work = functools.partial(route.handler, asked, Context(opening, abandoned, hints_ready))
        if route.pool is None:
            return _json(await run_in_threadpool(work))
        return _json(await pools[route.pool].run(work, request, abandoned))

    return Starlette(
        routes=[
            Route("/", send_file),
            Route("/{name}", send_file),
            Route("/api/{name}", answer, methods=["POST"]),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=host_names)],
        exception_handlers={HTTPException: _refuse, InputError: _refuse},
    )


async def _read_json(request: Request) -> dict[str, Any]:
    # Requiring this type blocks requests from other sites, which would need CORS permission to send it.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "a request must have the content type application/json")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"a request may be at most {MAX_REQUEST_BYTES:,} bytes long")
        fields = json.loads(body)
    except (ValueError, RecursionError, ClientDisconnect):
        raise InputError("the request is not valid JSON") from None
    if not isinstance(fields, dict):
        raise InputError("the request must be a JSON object")
    return fields


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)


def _json(value: object, status: int = 200) -> Response:
    # The JSON is escaped to ASCII, because a message may quote text that UTF-8 cannot encode.
    return Response(json.dumps(value), status, _HEADERS, "application/json")
