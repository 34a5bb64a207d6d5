"""Proxies on loopback, in front of a sandbox's API servers, that break one request of a command."""

import contextlib
import http.client
import http.server
import json
import queue
import re
import select
import socket
import ssl
import subprocess
import threading
import urllib.parse
from pathlib import Path
from typing import Any

from harness.api import Api

REASONS = {
    "401": "Unauthorized",
    "403": "Forbidden",
    "409": "Conflict",
    "410": "Expired",
    "429": "TooManyRequests",
    "500": "InternalError",
}
FAULTS = ("kill", "drop-before", "drop-after", "stall", "cut", *REASONS)
HOP_BY_HOP = ("connection", "content-length", "transfer-encoding", "host", "expect")


class FaultInjector:
    """Counts a command's requests across all the proxies, and chooses the request to break."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.arm()

    def arm(self, at: int = 0, fault: str = "", among: str = "") -> None:
        """Starts a new count, in which request number `at` gets `fault`. The default breaks none.

        Only the requests that match the regular expression `among` are counted.
        """
        with self._lock:
            self.victim: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
            self.requests: list[str] = []
            self.struck, self._at, self._fault, self._among = "", at, fault, among

    def judge(self, request: str) -> str:
        with self._lock:
            if not re.search(self._among, request):
                return ""
            self.requests.append(request)
            if len(self.requests) != self._at:
                return ""
            self.struck = request
            return self._fault


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "Proxy"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        self.request = self.server.identity.wrap_socket(self.request, server_side=True)
        certificate: Any = self.request.getpeercert() or {}
        subject = [part[0] for part in certificate.get("subject", ())]
        names = {"commonName": "Impersonate-User", "organizationName": "Impersonate-Group"}
        self.user = [(names[field], value) for field, value in subject if field in names]
        self.upstream = http.client.HTTPSConnection(
            urllib.parse.urlsplit(self.server.api.server).netloc,
            context=self.server.api.tls if self.user else self.server.trust,
        )
        super().setup()

    def finish(self) -> None:
        self.upstream.close()
        with contextlib.suppress(OSError):
            super().finish()
        self.request.close()

    def log_message(self, *_: Any) -> None:
        pass

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # An agent that was registered through the proxy keeps using it, and is not counted.
        is_agent = any(value.startswith("system:karmada:agent:") for _, value in self.user)
        line = f"{self.server.api.name}: {self.command} {self.path}"
        fault = "" if is_agent else self.server.injector.judge(line)
        self.close_connection = bool(fault)
        if fault == "kill":
            self.server.injector.victim.get().kill()
        elif fault == "stall":
            select.select([self.request], [], [], 300)
        elif fault in REASONS:
            status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": int(fault)}
            status |= {"reason": REASONS[fault], "message": "a test says so"}
            self.answer(
                int(fault), [("Content-Type", "application/json")], json.dumps(status).encode()
            )
        elif fault != "drop-before":
            self.forward(body, fault)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815

    def answer(
        self, code: int, headers: list[tuple[str, str]], body: bytes, cut: bool = False
    ) -> None:
        self.begin(code, [*headers, ("Content-Length", str(len(body)))])
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def begin(self, code: int, headers: list[tuple[str, str]]) -> None:
        self.send_response_only(code)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def forward(self, body: bytes, fault: str) -> None:
        self.upstream.putrequest(self.command, self.path, skip_accept_encoding=True)
        headers = [(n, v) for n, v in self.headers.items() if n.lower() not in HOP_BY_HOP]
        for name, value in [*headers, *self.user, ("Content-Length", str(len(body)))]:
            self.upstream.putheader(name, value)
        self.upstream.endheaders(body)
        reply = self.upstream.getresponse()
        headers = [(n, v) for n, v in reply.getheaders() if n.lower() not in HOP_BY_HOP]
        if fault == "drop-after":
            return
        if "watch=" not in self.path or reply.status != 200:
            self.answer(reply.status, headers, reply.read(), fault == "cut")
            return
        self.close_connection = True
        self.begin(reply.status, [*headers, ("Transfer-Encoding", "chunked")])
        if fault == "cut":
            self.wfile.write(b'40\r\n{"type":"DELETED","object":{"met')
            return
        threading.Thread(
            target=self.end_with_client, args=(self.upstream.sock,), daemon=True
        ).start()
        while True:
            chunk = reply.read1()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not chunk:
                return

    def end_with_client(self, upstream: ssl.SSLSocket) -> None:
        with contextlib.suppress(OSError, ValueError):
            select.select([self.request], [], [])
            socket.socket.shutdown(upstream, socket.SHUT_RDWR)


class Proxy(http.server.ThreadingHTTPServer):
    """A proxy that terminates TLS with the API server's own certificate and key.

    The proxy cannot forward a client certificate, so it impersonates that certificate's user.
    """

    request_queue_size = 128

    def __init__(self, api: Api, injector: FaultInjector, folder: Path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.injector = api, injector
        keys = api.kubeconfig.parent / f"pki/{api.name}-server"
        self.identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.identity.load_cert_chain(f"{keys}.crt", f"{keys}.key")
        self.identity.load_verify_locations(cadata=api.ca)
        self.identity.verify_mode = ssl.CERT_OPTIONAL
        self.trust = ssl.create_default_context(cadata=api.ca)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        config = api.config()
        config["clusters"][0]["cluster"]["server"] = f"https://{self.address}"
        self.kubeconfig = folder / f"{api.name}-proxied.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients are killed and connections are cut on purpose."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.socket.close()
