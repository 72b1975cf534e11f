"""Outside programs from npm."""

import os
import subprocess
from pathlib import Path

from tests.support.outside import ROOT, missing, program

FOLDER = ROOT / "tests" / "node"


def command(script, *arguments):
    """`script` is one of ours in tests/node, or the name of an installed program."""
    if not (FOLDER / "node_modules").is_dir():
        missing("the packages of tests/node (npm ci --prefix tests/node)")
    path = FOLDER / script if script.endswith(".mjs") else FOLDER / "node_modules" / ".bin" / script
    return [program("node", ROOT / ".tools" / "node" / "bin"), str(path), *map(str, arguments)]


def run(script, *arguments, stdin="", env=None, check=True):
    line = command(script, *arguments)
    env = dict(env or os.environ)
    env["PATH"] = f"{Path(line[0]).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(line, input=stdin, env=env, cwd=FOLDER, capture_output=True, encoding="utf-8", timeout=150)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout
