"""Start the server, and open the game in a browser."""

import contextlib
import ipaddress
import socket
import sys
import threading
import webbrowser

import uvicorn

from scorpion_agents.web.app import make_app
from scorpion_agents.web.compiling import compiling_hints
from scorpion_agents.web.starts import Opening
from scorpion_agents.web.table import warm_up
from scorpion_env import Rules
from scorpion_env.errors import InputError, brief

DEFAULT_PORT = 8752  # Links and saved games belong to one address, so the port should not vary.


def serve(opening: Opening, host: str, port: int | None, *, open_browser: bool) -> None:
    """Serve until Ctrl-C. If `port` is None, use the default port, or any free port if that is in use."""
    with _listen(host, port) as listener, compiling_hints(opening.rules or Rules()) as hints_ready:
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        loopback = "::1" if address.version == 6 else "127.0.0.1"
        name = loopback if address.is_unspecified else bound
        name = f"[{name}]" if address.version == 6 else name
        url = f"http://{name}:{port}/"
        # Refusing other host names prevents DNS rebinding by a web site.
        app = make_app(opening, [name, host, "localhost"] if address.is_loopback else ["*"], hints_ready)
        warm_up()
        print(f"Scorpion is at {url} (Ctrl-C stops it)", flush=True)
        if not address.is_loopback:
            print(f"Anyone who can reach port {port} of this machine can play too.", file=sys.stderr)
        if open_browser:  # With some browsers, the call blocks until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        config = uvicorn.Config(
            app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host.strip():  # The system would treat an empty host as every address.
        raise InputError("--host needs an address, such as 127.0.0.1")
    try:
        if port is None:
            with contextlib.suppress(OSError):
                return socket.create_server((host, DEFAULT_PORT), family=family)
        return socket.create_server((host, port or 0), family=family)
    except (OSError, TypeError) as error:  # A name that cannot be encoded raises TypeError.
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        place = f"{brief(host)}, port {DEFAULT_PORT if port is None else port}"
        raise InputError(f"cannot listen on {place}: {cause}; try another --port or --host") from None
