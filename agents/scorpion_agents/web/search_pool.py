"""Run a limited number of slow searches on their own threads, so that they do not delay moves."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request

from scorpion_agents.web.routes import Answer


class SearchPool:
    """Runs up to `size` searches at once.

    A new search is refused if `size` others still have a client waiting. If some of the running searches were
    abandoned by their clients, the new search waits for one of them to finish.
    """

    def __init__(self, size: int) -> None:
        self._size, self._threads = size, asyncio.Semaphore(size)
        self._searches: set[threading.Event] = set()

    async def run(self, search: Callable[[], Answer], request: Request, abandoned: threading.Event) -> Answer:
        if sum(not other.is_set() for other in self._searches) >= self._size:
            raise HTTPException(503, "the server is busy with other searches; try again in a moment")
        self._searches.add(abandoned)
        # The body has been read, so the only message that can still arrive is a disconnection.
        disconnection = asyncio.ensure_future(request.receive())
        disconnection.add_done_callback(lambda _: abandoned.set())
        try:
            async with self._threads:
                return {} if abandoned.is_set() else await _in_background(search)
        except asyncio.CancelledError:
            raise HTTPException(503, "scorpion play was stopped") from None
        finally:
            disconnection.cancel()
            self._searches.remove(abandoned)


def _in_background(search: Callable[[], Answer]) -> asyncio.Future[Answer]:
    """Run the search on a daemon thread. A thread pool would make Ctrl-C wait for the search to end."""
    found: concurrent.futures.Future[Answer] = concurrent.futures.Future()
    found.set_running_or_notify_cancel()

    def run() -> None:
        try:
            found.set_result(search())
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(found)
