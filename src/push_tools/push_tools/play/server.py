"""The web server, which answers only this machine, and only its own page."""

import io
import re
from contextlib import redirect_stdout
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


class LocalServer(viser.ViserServer):
    """Left alone, viser listens on every interface, obeys any site's page, and offers a public link.

    It takes the first free port from `port` on.
    """

    def __init__(self, port: int) -> None:
        # viser has no setting for who may connect, so its call to websockets is given one.
        with (
            patch("websockets.asyncio.server.serve", wraps=_serve_own_page) as guard,
            redirect_stdout(io.StringIO()),
        ):
            super().__init__("127.0.0.1", port, verbose=False)
        if not guard.called:
            self.stop()
            raise RuntimeError(
                f"viser {viser.__version__} cannot be closed to other sites; install viser 1.1"
            )

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """There is none."""

    def stop(self) -> None:
        with redirect_stdout(io.StringIO()):
            super().stop()


def _serve_own_page(*arguments: Any, process_request: Any, **settings: Any) -> Any:
    def answer(connection: ServerConnection, request: Request) -> Response | None:
        host, origins = ",".join(request.headers.get_all("Host")), set(request.headers.get_all("Origin"))
        if not (_LOOPBACK.fullmatch(host) and origins <= {f"http://{host}"}):
            return connection.respond(HTTPStatus.FORBIDDEN, "push play serves only its own page\n")
        if response := process_request(connection, request):
            # No other site may frame the page, nor link to it with a server of its own in the address.
            policy = f"frame-ancestors 'none'; connect-src 'self' ws://{host} data: blob:"
            response.headers["Content-Security-Policy"] = policy
        return response

    return serve(*arguments, process_request=answer, **settings)
