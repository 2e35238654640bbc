"""Each page's examples run word for word, in order, in one shell and one folder of samples.

The README's run first, and every other page finds their `out/`. A page whose examples use a host
without starting one gets the host of operating.md. Only the port numbers are changed.
"""

import fcntl
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, Block, blocks
from tests.docs.samples import write_samples

PRELUDE = r"""
set -euo pipefail
# `try` serves until Ctrl-C. Here it must serve its page, and is then left to the test to end.
hushword() {
  [ "$1" = try ] || { command hushword "$@"; return; }
  read -r address < <(command hushword "$@")
  curl -sf "$address" > /dev/null
}
"""


def shell_of(block):
    if block.language == "python":
        return f"python -c {shlex.quote(block.text)}\n"
    if block.language == "console":
        return "".join(
            f"diff <(printf %s {shlex.quote(printed)}) <({command})\n"
            for command, printed in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", block.text, re.M)
        )
    return block.text


def with_free_ports(script):
    named = r"\b(?:800\d|878\d)\b"
    with ExitStack() as held:
        free = {
            port: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in set(re.findall(named, script))
        }
    return re.sub(named, lambda port: str(free[port[0]]), script)


def run(examples, folder):
    script = "".join(f"echo '--- line {block.line}'\n{shell_of(block)}" for block in examples)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    log = folder / "examples.log"
    with log.open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-c", PRELUDE + with_free_ports(script)],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(600)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert shell.wait() == 0, log.read_text(encoding="utf-8")[-3000:]


def examples_of(page):
    return [block for block in blocks(page) if block.runs]


@pytest.fixture(scope="session")
def after_readme(tmp_path_factory, worker_id):
    """The samples and what the README made of them, once for all of pytest's processes."""
    own = tmp_path_factory.getbasetemp()
    common = own if worker_id == "master" else own.parent
    done = common / "readme"
    with (common / "readme.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            folder = tmp_path_factory.mktemp("samples")
            write_samples(folder)
            run(examples_of("README.md"), folder)
            folder.rename(done)
    return done


def test_the_readme(after_readme):
    assert "doomscrolling" in (after_readme / "out/words.tsv").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES[1:] if examples_of(page)])
def test_a_guide(page, after_readme, tmp_path):
    shutil.copytree(after_readme, tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = examples_of(page)
    text = "".join(block.text for block in examples)
    if re.search(r"hushword task|HUSHWORD_SERVER|:8000", text) and "hushword serve" not in text:
        examples.insert(0, examples_of("docs/operating.md")[0])
    run(examples, tmp_path)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "hushword nonsense | cat\ntrue\n"),
        ("python", "import sys\nsys.exit(1)\n"),
        ("console", "$ echo this\nthat\n"),
    ],
)
def test_a_wrong_example_fails(language, text, tmp_path):
    with pytest.raises(AssertionError):
        run([Block(language, text, 1, True)], tmp_path)
