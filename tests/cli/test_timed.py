"""The benchmark of the commands keeps up with them, and `--help` stays light."""

import subprocess
import sys

from typer.main import get_command

from benchmarks.commands import commands
from benchmarks.commands_parts import PARTS, UNTIMED
from benchmarks.commands_watch import watched
from hushword.cli import build


def test_each_command_has_a_row_or_a_reason_for_having_none():
    rows = [name for part in PARTS.values() for name, _ in part.lines() if name]
    every = set(commands())
    timed = {one for one in every if any(f"{row} ".startswith(f"{one} ") for row in rows)}
    assert every - timed == UNTIMED.keys()


def test_each_timed_line_still_parses(monkeypatch):
    monkeypatch.setenv("HUSHWORD_SERVER", "http://127.0.0.1:8000")
    monkeypatch.setenv("HUSHWORD_TOKEN_FILE", "token")
    root, values = get_command(build()), {"$n": "1000", "$id": "ab" * 32}
    for part in PARTS.values():
        for _, line in part.lines():
            command, words = root, [values.get(word, word) for word in line]
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context("", words[:-2] if "<" in words else words).params


def test_help_loads_no_heavy_library():
    script = "import sys, hushword.cli as cli; cli.build(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "rich", "cryptography", "regex"} & set(loaded)


def test_a_spinner_and_a_clock_are_no_news(tmp_path):
    frames = "⠋ Reading ━╸ 5% 0:00:09\r⠙ Reading ━━ 5% 0:00:08\r\x1b[2K⠹ Reading ━━ 6% -:--:--\n"
    script = f"import sys; sys.stderr.write({frames!r}); print(sys.stderr.isatty())"
    seen = watched([sys.executable, "-X", "utf8", "-c", script], tmp_path)
    assert seen.messages.split("\n") == ["", "Reading 5%", "Reading 6%"]
    assert (seen.output, seen.status) == ("True\n", 0)
