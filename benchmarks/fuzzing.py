"""The evidence parsers under atheris."""

import os
import re
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.inputs import ROOT, peer, peer_version
from benchmarks.markdown import section, table, within

INPUTS = 300_000

if __name__ == "__main__":
    section(
        "Fuzzing",
        f"""`tests/attest/fuzz.py` under atheris {peer_version("atheris")}, starting from the
        vendors' sample evidence. Signature checks are switched off, so that mutations reach the
        parsers behind them. Anything but claims or a refusal is a crash, and the first ends the
        run.""",
    )
    (packages,) = peer("atheris").parents[1].glob("lib/*/site-packages")
    command = [sys.executable, ROOT / "tests/attest/fuzz.py", f"-runs={INPUTS}"]
    with TemporaryDirectory() as folder:
        run = subprocess.run(
            [*command, "-print_final_stats=1"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(packages)},
            stderr=subprocess.PIPE,
            text=True,
        )
    sys.stderr.write(run.stderr[-4_000:] if run.returncode else "")
    done = int(re.search(r"number_of_executed_units: (\d+)", run.stderr)[1])
    table(("Inputs", "Crashes"), [(done, within(int(bool(run.returncode)), 0, "{}"))])
