"""A loopback proxy for a sandbox's API server, with responses that a test can override."""

import contextlib
import json
import re
import select
import socket
import socketserver
import ssl
import threading
import urllib.parse
from collections.abc import Callable

from harness.api import DISCOVERY, DISCOVERY_FORM, Api, Object


def _receive(side: ssl.SSLSocket) -> bytes | None:
    """Returns None if only TLS protocol messages have arrived, and no application data."""
    side.setblocking(False)
    try:
        return side.recv(65536)
    except ssl.SSLWantReadError:
        return None
    finally:
        side.setblocking(True)


class _Handler(socketserver.BaseRequestHandler):
    server: "Front"

    def handle(self) -> None:
        url = urllib.parse.urlsplit(self.server.api.server)
        with (
            contextlib.suppress(OSError),
            socket.create_connection((url.hostname, url.port or 443)) as plain,
            self.server.trust.wrap_socket(plain, server_hostname=url.hostname) as target,
            self.server.identity.wrap_socket(self.request, server_side=True) as client,
        ):
            while not self.server.closed.is_set():
                for ready in select.select([client, target], [], [], 0.2)[0]:
                    if (data := _receive(ready)) == b"":
                        return
                    if data and ready is client and (answer := self.server.answer(data)):
                        client.sendall(answer)
                    elif data:
                        (target if ready is client else client).sendall(data)


class Front(socketserver.ThreadingTCPServer):
    """Terminates TLS with the API server's own key, so clients must authenticate with a token. Only
    HTTP/1.1 is supported.

    `answers` maps a path to the status and body to return for a GET of that path. `answered` lists
    the paths that were served from `answers`.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, api: Api):
        super().__init__(("127.0.0.1", 0), _Handler)
        keys = api.kubeconfig.parent / f"pki/{api.name}-server"
        self.identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.identity.load_cert_chain(f"{keys}.crt", f"{keys}.key")
        self.api, self.trust = api, ssl.create_default_context(cadata=api.ca)
        self.answers: dict[str, tuple[int, Object]] = {}
        self.answered: list[str] = []
        self.closed = threading.Event()
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def answer(self, request: bytes) -> bytes | None:
        line = re.match(rb"GET ([^? ]+)", request)
        if not line or not (found := self.answers.get(path := line[1].decode())):
            return None
        self.answered.append(path)
        body = json.dumps(found[1])
        group, _, version = found[1].get("apiVersion", "").partition("/")
        is_discovery = group == "apidiscovery.k8s.io"
        kind = DISCOVERY_FORM.format(version) if is_discovery else "application/json"
        head = f"HTTP/1.1 {found[0]} Set\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
        return f"{head}\r\n\r\n{body}".encode()

    def fail(self, path: str) -> None:
        status = {"kind": "Status", "code": 500, "reason": "InternalError", "message": "it fails"}
        self.answers[path] = (500, status)

    def discover(self, show: Callable[[str, Object], Object | None]) -> None:
        """Replaces each version in discovery with `show(GROUP, VERSION)`. None omits it."""
        answers = {}
        for root in ("/api", "/apis"):
            page = self.api.request("GET", root, accept=DISCOVERY)
            for group in page["items"]:
                shown = (show(group["metadata"].get("name", ""), v) for v in group["versions"])
                group["versions"] = [version for version in shown if version]
            answers[root] = (200, page | {"items": [g for g in page["items"] if g["versions"]]})
        self.answers |= answers

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()
