"""Slow work runs on threads of its own, apart from the moves, and only so much of it at once."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request

from scorpion_agents.web.routes import Answer


class SearchLane:
    """Refuses a search if `width` others are wanted. Behind ones that were abandoned, it waits."""

    def __init__(self, width: int) -> None:
        self._width, self._threads = width, asyncio.Semaphore(width)
        self._searches: set[threading.Event] = set()

    async def run(self, search: Callable[[], Answer], request: Request, abandoned: threading.Event) -> Answer:
        if sum(not other.is_set() for other in self._searches) >= self._width:
            raise HTTPException(503, "the server is busy with other searches; try again in a moment")
        self._searches.add(abandoned)
        leaving = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can come
        leaving.add_done_callback(lambda _: abandoned.set())
        try:
            async with self._threads:
                return {} if abandoned.is_set() else await _in_background(search)
        except asyncio.CancelledError:
            raise HTTPException(503, "scorpion play was stopped") from None
        finally:
            leaving.cancel()
            self._searches.remove(abandoned)


def _in_background(search: Callable[[], Answer]) -> asyncio.Future[Answer]:
    """Search on a daemon thread. A pool's thread would make Ctrl-C wait for the search to end."""
    found: concurrent.futures.Future[Answer] = concurrent.futures.Future()
    found.set_running_or_notify_cancel()

    def run() -> None:
        try:
            found.set_result(search())
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(found)
