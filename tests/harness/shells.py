"""Runs a real shell in a pseudo-terminal, to test tab completion."""

import os
import pty
import select
import signal
import time
from collections.abc import Mapping
from pathlib import Path

# Each shell finds the installed completion script as it would under /usr/local. Ctrl-X is bound to
# write the current command line to a file.
SETUP = {
    "bash": """
        XDG_DATA_DIRS={share}; source /usr/share/bash-completion/bash_completion
        bind -x '"\\C-x": printf %s "$READLINE_LINE" >new; mv new line; READLINE_LINE='
    """,
    "zsh": """
        fpath=({share}/zsh/site-functions $fpath); autoload -U compinit; compinit -u -D
        unsetopt auto_list auto_menu
        show() {{ printf %s "$BUFFER" >new; mv new line; BUFFER= }}
        zle -N show; bindkey -e '^X' show
    """,
    "fish": """
        set fish_complete_path {share}/fish/vendor_completions.d; set fish_autosuggestion_enabled 0
        bind \\cx 'commandline | string collect -N | tr -d "\\n" >new; mv new line; commandline ""'
    """,
}
COMMANDS = {
    "bash": ["bash", "--norc", "-i"],
    "zsh": ["zsh", "-f", "-i"],
    "fish": ["fish", "--no-config", "-i"],
}


class Shell:
    def __init__(self, name: str, prefix: Path, env: Mapping[str, str]):
        self._home = Path(env["HOME"])
        self.screen = ""
        (self._home / "setup").write_text(SETUP[name].format(share=prefix / "share"))
        variables = {**env, "TERM": "xterm", "PATH": f"{prefix}/bin:{env['PATH']}"}
        self._pid, self._terminal = pty.fork()
        if self._pid == 0:
            try:
                os.chdir(self._home)
                os.execvpe(name, COMMANDS[name], variables)
            finally:
                os._exit(127)
        self._send("source ./setup; touch line\n")

    def tab(self, line: str) -> str:
        """Types the line, presses Tab once, and returns the resulting command line."""
        return self._send(f"{line}\t\x18")

    def _send(self, keys: str) -> str:
        result, deadline = self._home / "line", time.monotonic() + 60
        result.unlink(missing_ok=True)
        os.write(self._terminal, keys.encode())
        while True:
            if select.select([self._terminal], [], [], 0.2)[0]:
                self.screen += os.read(self._terminal, 65536).decode(errors="replace")
            elif result.exists():
                return result.read_text()
            assert time.monotonic() < deadline, f"no answer to {keys!r}: {self.screen!r}"

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._terminal)
