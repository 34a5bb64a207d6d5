"""A loopback HTTPS server that imitates an API server or OIDC issuer, and records requests."""

import base64
import contextlib
import http.server
import json
import socket
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Any

from harness.api import Object

CLUSTERS = "/apis/cluster.karmada.io/v1alpha1/clusters"


def b64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class Pki:
    """`ca` has signed `server`, `alice` and `bob`. `other-ca` has signed `other-server`."""

    def __init__(self, folder: Path):
        self.folder = folder
        hosts = "subjectAltName=IP:127.0.0.1,DNS:api.example.test"
        for ca in ("ca", "other-ca"):
            self._make(ca)
        for name, ca in (("server", "ca"), ("other-server", "other-ca")):
            self._make(name, ca, "-addext", hosts)
        for name in ("alice", "bob"):
            self._make(name, "ca")

    def _make(self, name: str, ca: str = "", *more: str) -> None:
        words = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", f"/CN={name}"]
        words += ["-pkeyopt", "ec_paramgen_curve:P-256", "-out", f"{name}.crt"]
        words += ["-keyout", f"{name}.key", *more]
        if ca:
            words += ["-CA", f"{ca}.crt", "-CAkey", f"{ca}.key"]
            words += ["-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)

    def pem(self, file: str) -> str:
        return (self.folder / file).read_text()

    def data(self, file: str) -> str:
        return b64(self.pem(file))

    def user(self, name: str) -> Object:
        return {
            "client-certificate-data": self.data(f"{name}.crt"),
            "client-key-data": self.data(f"{name}.key"),
        }


@dataclass
class Call:
    path: str
    headers: Message
    body: str
    client: str  # The common name in the client's certificate.
    server_name: str | None


@dataclass
class Answer:
    """A response. A dict is sent as JSON. Any other body is streamed in chunks, until it ends or
    the client disconnects.
    """

    body: Object | Iterable[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def cluster_list(*items: Object, **metadata: str) -> Answer:
    body: Object = {"metadata": {"resourceVersion": "1"} | metadata, "items": items}
    return Answer(body)


def as_control_plane(call: Call) -> Answer:
    """Answers the requests of `kubectl version` and `musterctl get clusters`."""
    if CLUSTERS in call.path:
        return cluster_list()
    return Answer({"major": "1", "minor": "34", "gitVersion": "v1.34.0"})


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "Stub"

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        subject = (self.request.getpeercert() or {}).get("subject", [[("", "")]])
        name = getattr(self.request, "asked_for", None)
        call = Call(self.path, self.headers, body, subject[0][0][1], name)
        self.server.calls.append(call)
        answer = self.server.answer(call)
        self.send_response(answer.status)
        for header, value in ({"Content-Type": "application/json"} | answer.headers).items():
            self.send_header(header, value)
        pieces = answer.body
        if isinstance(pieces, dict):
            pieces = [json.dumps(pieces).encode()]
            self.send_header("Content-Length", str(len(pieces[0])))
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)

    do_GET = do_POST = do_CONNECT = respond

    def log_message(self, *_: Any) -> None:
        pass


class Stub(http.server.ThreadingHTTPServer):
    """Set `answer` to change the server's responses. `calls` records every request."""

    def __init__(self, pki: Pki, identity: str = "server"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pki, self.url = pki, f"https://127.0.0.1:{self.server_address[1]}"
        self.calls: list[Call] = []
        self.answer: Callable[[Call], Answer] = as_control_plane
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(pki.folder / f"{identity}.crt", pki.folder / f"{identity}.key")
        self._tls.load_verify_locations(pki.folder / "ca.crt")
        self._tls.verify_mode = ssl.CERT_OPTIONAL
        self._tls.sni_callback = lambda side, name, _: setattr(side, "asked_for", name)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError), self._tls.wrap_socket(request, server_side=True) as side:
            super().finish_request(side, client_address)

    def config(self, user: Object | None = None, **cluster: object) -> Object:
        """Returns a kubeconfig for this server. A keyword such as `proxy_url=...` sets a field of
        the cluster entry, and the value None removes the field.
        """
        fields = {"server": self.url, "certificate_authority_data": self.pki.data("ca.crt")}
        entry = {k.replace("_", "-"): v for k, v in (fields | cluster).items() if v is not None}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "hub", "cluster": entry}],
            "users": [{"name": "me", "user": {"token": "sesame"} if user is None else user}],
            "contexts": [{"name": "main", "context": {"cluster": "hub", "user": "me"}}],
            "current-context": "main",
        }

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


@contextlib.contextmanager
def dead_end() -> Iterator[str]:
    """Yields the URL of a loopback port that this process holds and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
