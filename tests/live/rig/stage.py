"""The sealed place in which a runtime runs: no network but loopback, no real home."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HOME = Path("/home/dev")
PROJECT = HOME / "shop"
RUNTIMES_DIR = Path(os.environ.get("RUNTIMES_DIR", "/opt/agent-runtimes"))
TIMEOUT_SECONDS = 240
# Every process of a story dies with its process namespace.
UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


@dataclass
class Scene:
    """One story's machine. `out` keeps its home folder and logs."""

    out: Path
    env: dict[str, str]

    def run(self, *words: str, stdin: str = "", check: bool = True) -> str:
        done = subprocess.run(
            words, cwd=PROJECT, env=self.env, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        print(f"$ {' '.join(words)}\n{done.stdout}{done.stderr}", flush=True)
        if check and done.returncode:
            raise RuntimeError(f"{words[0]} exited with {done.returncode}: {done.stderr or done.stdout}")
        return done.stdout

    def ours(self, *words: str) -> Any:
        """What `token-optimizer WORDS --json` reports."""
        return json.loads(self.run("token-optimizer", *words, "--json"))

    def put_first_on_path(self, *folders: Path) -> None:
        self.env["PATH"] = ":".join([*map(str, folders), self.env["PATH"]])


def enter(out: Path, binary: Path) -> Scene:
    """Mount a new home folder with our binary and a small project. Call it only under `UNSHARE`."""
    if os.getpid() != 1:
        raise RuntimeError("a story runs only in namespaces of its own")
    (out / "home/.local/bin").mkdir(parents=True)
    shutil.copy(binary, out / "home/.local/bin/token-optimizer")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/home"], check=True)
    HOME.mkdir()
    subprocess.run(["mount", "--bind", out / "home", HOME], check=True)
    for folder in (HOME / ".tmp", PROJECT):
        folder.mkdir()
    env = {
        "HOME": str(HOME),
        "USER": "dev",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "TMPDIR": str(HOME / ".tmp"),
        "PATH": f"{HOME}/.local/bin:{RUNTIMES_DIR}/node/bin:/usr/bin:/bin",
    }
    # A login shell, which Codex runs commands in, would otherwise start over with the system's PATH.
    (HOME / ".profile").write_text('PATH="$HOME/.local/bin:$PATH"\n')
    (HOME / ".gitconfig").write_text("[user]\n\tname = dev\n\temail = dev@example.com\n")
    (PROJECT / "README.md").write_text("# shop\n")
    scene = Scene(out, env)
    for words in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Initial commit"]):
        scene.run("git", *words)
    return scene


def wait(done: Callable[[], object], what: str, seconds: float = TIMEOUT_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.3)
