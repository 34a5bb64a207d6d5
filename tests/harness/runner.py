"""Runs a program as a user would, but without access to the developer's own kubeconfigs."""

import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from harness.hints import check_hints
from harness.schema import check_result
from harness.waiting import eventually

ROOT = Path(__file__).resolve().parents[2]
NO_PORTS = ("--metrics-bind-address=0", "--health-probe-bind-address=0")
INHERITED = ("PATH", "KUBEBUILDER_ASSETS", "KARMADA_BIN", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS")


def musterctl_path() -> Path:
    return Path(os.environ.get("MUSTERCTL", ROOT / "build/musterctl")).absolute()


def search_path() -> str:
    """Returns PATH, with KUBEBUILDER_ASSETS in front and the tools that ./dev installs last."""
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), os.environ["PATH"], ROOT / ".tools/bin"]
    return os.pathsep.join(str(folder) for folder in folders if folder)


@dataclass(frozen=True, repr=False)
class Result:
    command: str
    code: int
    stdout: str
    stderr: str

    def __repr__(self) -> str:
        return f"`{self.command}` exited {self.code}\nstdout: {self.stdout}\nstderr: {self.stderr}"

    def expect(self, code: int, *in_stderr: str) -> "Result":
        """Asserts the exit code, and that stderr contains each text. A failure shows all output."""
        __tracebackhide__ = True
        if self.code != code or any(text not in self.stderr for text in in_stderr):
            raise AssertionError(f"expected exit {code} and {list(in_stderr)}, but {self!r}")
        return self

    def ok(self) -> "Result":
        __tracebackhide__ = True
        return self.expect(0)

    def json(self) -> Any:
        document = json.loads(self.stdout)
        if isinstance(document, dict) and "exitCode" in document:
            check_result(document)
        return document


def _so_far(file: IO[bytes]) -> str:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Running:
    """A program that runs in the background. Its output can be read at any time."""

    def __init__(self, words: list[str], env: Mapping[str, str], cwd: Path, stdin: str):
        self.command = shlex.join(words)
        self._invocation = words, env, cwd
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile("w+") as given:
            given.write(stdin)
            given.seek(0)
            self.process = subprocess.Popen(
                words, env=env, cwd=cwd, stdin=given, stdout=self._out, stderr=self._err
            )

    @property
    def stdout(self) -> str:
        return _so_far(self._out)

    @property
    def stderr(self) -> str:
        return _so_far(self._err)

    def is_running(self) -> bool:
        return self.process.poll() is None

    def wait_for(self, text: str, timeout: float = 60) -> None:
        """Waits until the program has printed the text to stdout or stderr."""
        eventually(
            lambda: text in self.stdout + self.stderr or not self.is_running(),
            f"`{self.command}` to print {text!r}",
            timeout,
        )
        assert text in self.stdout + self.stderr, f"{text!r} never came: {self.wait()!r}"

    def wait(self, timeout: float = 120) -> Result:
        """Waits for the program to exit. For musterctl, also runs `check_hints` on the output."""
        try:
            code = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            killed = self.stop(signal.SIGKILL)
            raise AssertionError(f"still running after {timeout} s: {killed!r}") from None
        result = Result(self.command, code, self.stdout, self.stderr)
        words, env, cwd = self._invocation
        # A process that a signal has killed may have printed only part of a hint.
        if words[0] == str(musterctl_path()) and code >= 0:
            check_hints(words, env, cwd, result.stdout, result.stderr)
        return result

    def stop(self, how: signal.Signals = signal.SIGTERM) -> Result:
        self.process.send_signal(how)
        return self.wait()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._out.close()
        self._err.close()


class Program:
    """`program("get", "clusters")` runs the program until it exits, and `program.start(...)` runs
    it in the background.

    `home` is both the working directory and HOME. `env` adds environment variables, and the value
    None removes one.
    """

    def __init__(self, path: Path | str, home: Path):
        self.path, self.home = path, home
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= {"HOME": str(home), "PATH": search_path()}
        self._started: list[Running] = []

    def start(
        self,
        *args: object,
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
        stdin: str = "",
    ) -> Running:
        merged: dict[str, object] = {**self.env, **(env or {})}
        variables = {name: str(value) for name, value in merged.items() if value is not None}
        words = [str(word) for word in (self.path, *args)]
        self._started.append(Running(words, variables, cwd or self.home, stdin))
        return self._started[-1]

    def __call__(self, *args: object, timeout: float = 120, **options: Any) -> Result:
        running = self.start(*args, **options)
        result = running.wait(timeout)
        self._started.remove(running)
        running.close()
        return result

    def kill_after(self, writes: int, *args: object) -> None:
        """Runs musterctl, and kills it as soon as it has reported this many writes."""
        # Only -v reports each write. The request log that it adds never matches the pattern below.
        words = [str(word) for word in (self.path, *args, "-v")]
        # This pipe holds a single line, so musterctl cannot run far ahead of a busy test.
        reader, writer = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1)
        with (
            open(reader, "rb") as stderr,
            subprocess.Popen(
                words, env=self.env, cwd=self.home, stdout=subprocess.DEVNULL, stderr=writer
            ) as process,
        ):
            os.close(writer)
            for line in stderr:
                writes -= bool(re.search(rb"\b(created|updated|patched|deleted) [A-Z]", line))
                if writes == 0:
                    process.kill()
                    return
        raise AssertionError(f"`{shlex.join(words)}` ended {writes} writes too soon")

    def close(self) -> None:
        """Kills every process that `start` has started and that is still running."""
        while self._started:
            self._started.pop().close()
