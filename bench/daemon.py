"""Drive a syncd process from outside, through its flags and its HTTP API."""

import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

GIT_ENV = {
    **os.environ,
    **{f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER")
       for what, value in (("NAME", "test"), ("EMAIL", "test@example.com"))},
}


def run(*command, **options) -> str:
    return subprocess.run([str(c) for c in command], check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def timed(action) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def git(repo: Path, *args: str) -> str:
    command = ["git", "-C", str(repo), "-c", "gc.auto=0", *args]
    return subprocess.run(command, env=GIT_ENV, check=True, capture_output=True, text=True).stdout.strip()


def commit(repo: Path) -> str:
    if not (repo / ".git").exists():
        git(repo, "init", "-q", "-b", "main")
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", "change")
    return git(repo, "rev-parse", "HEAD")


def free_address() -> str:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{s.getsockname()[1]}"


def peak_mib(pid: int) -> float:
    line = next(l for l in Path(f"/proc/{pid}/status").read_text().splitlines() if l.startswith("VmHWM"))
    return int(line.split()[1]) / 1024


def until(what: str, holds, seconds: float = 10):
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        if time.monotonic() > deadline:
            raise AssertionError(f"not within {seconds} s: {what}")
        time.sleep(0.01)
    return result


class Daemon:
    """One `syncd run`, as a context manager. Entering again reuses the state."""

    def __init__(self, binary: str, source: str, work: Path, config: str = "", flags: tuple = ()):
        work.mkdir(parents=True, exist_ok=True)
        self.state, self.log = work / "state", work / "syncd.log"
        settings = work / "config.toml"
        settings.write_text(config if "[images" in config else config + "\n[images]\nlookup = false\n")
        self.command = [binary, "run", source, "--config", str(settings), "--state", str(self.state), *flags]

    def __enter__(self):
        self.address = free_address()
        with self.log.open("a") as log:
            listen = ["--listen", self.address, "--kube-listen", free_address()]
            self.process = subprocess.Popen(self.command + listen, stdout=log, stderr=log)
        try:
            until("syncd serves /healthz", self._serving, 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _serving(self) -> bool:
        assert self.process.poll() is None, f"syncd exited: {self.log.read_text()[-200:]}"
        try:
            return self.call("GET", "/healthz", signed=False)[0] == 200
        except OSError:
            return False

    def call(self, method: str, path: str, body=None, signed: bool = True) -> tuple[int, str]:
        headers = {"Content-Type": "application/json"}
        if signed:
            headers["Authorization"] = "Bearer " + (self.state / "token").read_text().strip()
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.address}{path}", data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=600) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as reply:
            return reply.code, reply.read().decode()

    def get(self, path: str):
        code, text = self.call("GET", path)
        assert code == 200, f"GET {path}: {code} {text[:200]}"
        return json.loads(text)

    def sync(self, query: str = "") -> int:
        return self.call("POST", "/v1/sync" + query)[0]

    def source(self) -> dict:
        return self.get("/v1/status")["sources"][0]
