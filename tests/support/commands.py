"""The command line in this process, for tests that run it many times."""

import json
import sys
from typing import NamedTuple

from incident_log.app.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str


class Commands:
    def __init__(self, monkeypatch, capsys):
        self._monkeypatch = monkeypatch
        self._capsys = capsys

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["incident-log", *map(str, arguments)])
        self._capsys.readouterr()
        code = 0
        try:
            main()
        except SystemExit as end:
            code = end.code
        return Done(code, *self._capsys.readouterr())

    def json(self, *arguments):
        done = self(*arguments, "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    def refused(self, *arguments):
        done = self(*arguments)
        assert done.code == 1, done
        return done.err

    def imported(self, *arguments):
        """The counts that are not zero."""
        return {name: count for name, count in self.json("import", *arguments).items() if count}

    def rows(self):
        return self.json("list", "--limit", 50)["incidents"][::-1]
