"""The product as real processes, on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
from fastmcp import Client

COMMAND = str(Path(sys.executable).with_name("incident-log"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    """Poll for a true value and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Installation:
    """One data folder and database, and the commands and servers that run on them.

    Keyword arguments are settings: `rate_limit="5/minute"` sets INCIDENTS_RATE_LIMIT.
    """

    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = {"data_dir": folder / "data", "actor": "tester", **settings}
        self._servers = []

    def environment(self, **settings):
        chosen = {**self.settings, **settings}
        ours = {f"INCIDENTS_{name.upper()}": str(value) for name, value in chosen.items() if value is not None}
        return {**os.environ, **ours}

    def run(self, *arguments, stdin="", check=True, **settings):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.environment(**settings),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def token(self, subject="responder", *arguments):
        return self.run("token", "--subject", subject, *arguments).stdout.strip()

    def serve(self, *arguments, port=None, **settings):
        port = port or free_port()
        return self.start([COMMAND, "serve", "--port", port, *arguments], port, **settings)

    def start(self, command, port, cwd=None, **settings):
        log = self.folder / f"server-{len(self._servers)}.log"
        server = Server(command, port, self.environment(**settings), log, cwd)
        self._servers.append(server)
        wait_until(server.answers, f"port {port}")
        return server

    def close(self):
        for server in self._servers:
            server.kill()


class Server:
    def __init__(self, command, port, environment, log, cwd=None):
        self.port = port
        self.base = f"http://127.0.0.1:{port}"
        self.url = f"{self.base}/mcp"
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=environment,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def answers(self):
        assert self.process.poll() is None, f"the server ended:\n{self.log}"
        try:
            httpx2.get(f"{self.base}/healthz", verify=False)  # Loading certificates is most of the cost.
        except httpx2.TransportError:
            return False
        return True

    def client(self, token, **options):
        return Client(self.url, auth=token, **options)

    def kill(self):
        """kill -9, workers included."""
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
