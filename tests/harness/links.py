"""Proxies for a benchmark's own API servers. One adds latency, and the other makes a single API
server look like many clusters.
"""

import asyncio
import contextlib
import ssl
import threading
import time
import urllib.parse
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

import hpack  # type: ignore[import]

from harness.api import Api
from harness.fleet import Fleet

Pump = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]
HEADERS, PADDED_OR_PRIORITY, END_HEADERS = 1, 0x28, 0x4

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()
_held: list[object] = []  # The event loop holds only weak references to its tasks.


def _relay(
    api: Api, up: Pump, down: Pump, tls: tuple[ssl.SSLContext, ssl.SSLContext] | None = None
) -> str:
    target = urllib.parse.urlsplit(api.server)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        _held.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError):
            replies, onward = await asyncio.open_connection(
                target.hostname, target.port, ssl=tls[1] if tls else None
            )
            with contextlib.closing(onward):
                both = [
                    _loop.create_task(up(reader, onward)),
                    _loop.create_task(down(replies, writer)),
                ]
                await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
                for task in both:
                    task.cancel()
                await asyncio.gather(*both, return_exceptions=True)

    starting = asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls[0] if tls else None)
    server = asyncio.run_coroutine_threadsafe(starting, _loop).result()
    _held.append(server)
    return f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def slow_link(api: Api, round_trip: float) -> str:
    """Returns the URL of a proxy that adds `round_trip` seconds of latency. The proxy forwards
    nothing during a connection's first round trip, to simulate the TCP handshake.
    """

    async def pump(hold: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        open_at = time.monotonic() + hold
        queue: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while (item := await queue.get())[1]:
                await asyncio.sleep(item[0] - time.monotonic())
                writer.write(item[1])

        delivering = _loop.create_task(deliver())
        try:
            while data := await reader.read(1 << 16):
                queue.put_nowait((max(time.monotonic(), open_at) + round_trip / 2, data))
            queue.put_nowait((0, b""))
            await delivering
        finally:
            delivering.cancel()

    return _relay(api, partial(pump, round_trip), partial(pump, 0))


def stand_ins(fleet: Fleet, api: Api, count: int) -> list[str]:
    """Returns `count` URLs that all lead to one API server, but look like different clusters.

    Each URL reports its own cluster ID, and maps `karmada-cluster` to its own namespace. The
    proxies speak HTTP/2, and accept tokens but not client certificates.
    """
    port = f"--secure-port={urllib.parse.urlsplit(api.server).port}"
    (words,) = (words for words in fleet.processes().values() if port in words)
    flags = dict(word.split("=", 1) for word in words if "=" in word)
    front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    front.load_cert_chain(flags["--tls-cert-file"], flags["--tls-private-key-file"])
    back = ssl.create_default_context(cadata=api.ca)
    for context in (front, back):
        context.set_alpn_protocols(["h2"])
    uid = api.get("Namespace", "kube-system")["metadata"]["uid"].encode()

    def one(n: int) -> str:
        # Each replacement is as long as the original, so no frame or protobuf field changes size.
        up = {b"karmada-cluster": b"karmada-cl%05d" % n}
        down = {new: old for old, new in up.items()} | {uid: uid[:-5] + b"%05d" % n}
        return _relay(api, partial(_frames, up, True), partial(_frames, down, False), (front, back))

    return [one(n) for n in range(count)]


async def _frames(
    swaps: dict[bytes, bytes],
    are_requests: bool,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    def swapped(data: bytes) -> bytes:
        for old, new in swaps.items():
            data = data.replace(old, new)
        return data

    decoder, encoder = hpack.Decoder(), hpack.Encoder()
    if are_requests:
        writer.write(await reader.readexactly(24))  # The HTTP/2 connection preface.
    while True:
        head = await reader.readexactly(9)
        body = await reader.readexactly(int.from_bytes(head[:3], "big"))
        if head[3] != HEADERS:
            body = swapped(body)
        elif are_requests:
            assert head[4] & (PADDED_OR_PRIORITY | END_HEADERS) == END_HEADERS
            fields = [(k, swapped(v)) for k, v in decoder.decode(body, raw=True)]
            body = encoder.encode(fields, huffman=False)
        writer.write(len(body).to_bytes(3, "big") + head[3:] + body)
