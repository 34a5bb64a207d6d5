"""A loopback TCP relay between the program under test and one of the test's own API servers."""

import contextlib
import select
import socket
import socketserver
import threading
import urllib.parse

from harness.api import Api


def closed_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class _Handler(socketserver.BaseRequestHandler):
    server: "Relay"

    def handle(self) -> None:
        client = self.request
        if self.server.is_proxy:
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
                head += byte
            self.server.requests.append(head.decode().split("\r\n")[0])
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.target) as target, contextlib.suppress(OSError):
            while not self.server.closed.is_set() and not self.server.broken:
                for ready in select.select([client, target], [], [], 0.2)[0]:
                    if not (data := ready.recv(65536)):
                        return
                    if not self.server.silent:
                        (target if ready is client else client).sendall(data)


class Relay(socketserver.ThreadingTCPServer):
    """Forwards every connection to one API server.

    With `is_proxy`, the relay first accepts an HTTP CONNECT request for any host. A test can then
    use a host name that does not resolve, to prove that the client went through the proxy.

    While `silent` is set the relay drops all data, and while `broken` is set it closes every
    connection.
    """

    daemon_threads = True

    def __init__(self, api: Api, host: str = "127.0.0.1", is_proxy: bool = False):
        super().__init__((host, 0), _Handler)
        url = urllib.parse.urlsplit(api.server)
        self.target = (url.hostname, url.port or 443)
        self.is_proxy, self.silent, self.broken = is_proxy, False, False
        self.requests: list[str] = []
        self.closed = threading.Event()
        self.address = f"{host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()
