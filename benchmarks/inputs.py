"""What several subjects read: the outside data, and what is made from it on demand and cached.

A cached model is made anew once the product's source changes, unless BENCH_KEEP is set.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path

from benchmarks.timing import Cost, hushword

ROOT = Path(__file__).resolve().parents[1]
CACHE, DOCS, DATA = ROOT / ".bench", ROOT / "docs", ROOT.parent / "shared" / "data"
DICTIONARIES = {
    "en": DATA / "vocab/aosp/en_US_wordlist.combined.gz",
    "es": DATA / "vocab/aosp/es_wordlist.combined.gz",
    "id": DATA / "vocab/anysoftkeyboard/id_words-all.xml",
    "zh": DATA / "vocab/rime/pinyin_simp.dict.yaml",
}
IRC, IRC_TEST = (DATA / f"users/en_ubuntu_irc{part}.jsonl.gz" for part in ("", "_test"))
PUBLIC = [DATA / f"text/en_{name}.txt.gz" for name in ("common_voice", "task_dialogues")]
PEERS = {
    "pipeline-dp": ("pipeline-dp==0.3.1", "python-dp==1.1.5", "numpy==2.4.6", "scipy==1.17.1"),
    "flwr": ("flwr==1.42.0", "numpy==2.4.6", "cryptography==50.0.2", "pycryptodome==3.24.1"),
    "pfl": ("pfl==0.6.0", "torch==2.13.0", "numpy==2.4.6"),
    "multi-freq-ldpy": ("multi-freq-ldpy==0.2.5", "numba==0.68.1", "numpy==2.4.6"),
    "kenlm": ("kenlm==0.3.0",),
    "atheris": ("atheris==3.0.0",),
}
"""Each peer's own requirement, and then the libraries that decide its speed."""


def _cached(name: str, stamp: str | None, make: Callable[[Path], object]) -> Path:
    """A folder that `make` finished under this stamp, or with None under any."""
    folder, record = CACHE / name, CACHE / f"{name}.stamp"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder.exists() and record.exists() and stamp in (None, record.read_text())):
            print(f"Making {folder}", file=sys.stderr)
            record.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            record.write_text(stamp or "")
    return folder


def _source() -> str | None:
    if os.environ.get("BENCH_KEEP"):
        return None
    files = sorted((ROOT / "src").rglob("*.py"))
    return sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()


def _run(folder: Path) -> Cost:
    public = (f"--public={path}" for path in PUBLIC)
    return hushword("run", IRC, "--vocab", DICTIONARIES["en"], *public, "--out", folder)


def main_job() -> Path:
    """The output of `hushword run` on the IRC logs."""
    return _cached("main-job", _source(), _run)


def main_job_anew() -> tuple[Path, Cost]:
    costs: list[Cost] = []
    (CACHE / "main-job.stamp").unlink(missing_ok=True)
    return _cached("main-job", _source(), lambda folder: costs.append(_run(folder))), costs[0]


def base_model() -> Path:
    """A model like the main job's base, without the wait for the rest of that job."""
    pretrain = partial(hushword, "pretrain", *PUBLIC, "--vocab", DICTIONARIES["en"], "--out")
    return _cached("base", _source(), pretrain)


def peer(name: str) -> Path:
    """The interpreter of an environment that has this peer, and nothing of Hushword."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", *PEERS[name]], stdout=sys.stderr, check=True)

    return _cached(name, " ".join(PEERS[name]), install) / "bin/python"


def peer_version(name: str) -> str:
    return PEERS[name][0].partition("==")[2]
