"""The speed of the local routes' parts, and of the planner."""

import subprocess
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.inputs import DICTIONARIES, IRC, peer, peer_version
from benchmarks.markdown import section, table, within
from benchmarks.timing import hushword, seconds
from hushword import api
from hushword.crypto.sign import Signer
from hushword.crypto.stream import Stream
from hushword.privacy.bounds import UNIT
from hushword.privacy.secure_step import SecureStep, run_through
from hushword.privacy.subsets import SubsetSelection

TIMES_PEER, PASS_SECONDS, VALUES = 100, 60, 200_000
_PEER = """
import timeit
from multi_freq_ldpy.pure_frequency_oracles.SS import SS_Client
SS_Client(3, 1_000_000, 10.0)  # Compiles it.
print(min(timeit.repeat(lambda: SS_Client(3, 1_000_000, 10.0), number=1, repeat=30)))
"""


def rows() -> Iterator[tuple[str, str]]:
    randomiser, random = SubsetSelection(1_000_000, 10), Stream()
    ours = 1e6 * seconds(partial(randomiser.reports, np.array([3]), random), 30)
    theirs = 1e6 * float(subprocess.check_output([peer("multi-freq-ldpy"), "-c", _PEER]))
    limit = theirs / TIMES_PEER
    yield "A report over a million choices at ε₀ = 10, best of 30", within(ours, limit, "{:.0f} µs")
    yield f"The same by multi-freq-ldpy {peer_version('multi-freq-ldpy')}", f"{theirs:,.0f} µs"

    step = SecureStep(VALUES, UNIT, UNIT, b"", Signer(random), random)
    took = seconds(partial(run_through, step, np.ones(VALUES, np.float32)))
    yield f"The secure step on {VALUES:,} values, about the default model's", f"{1e3 * took:.0f} ms"

    setting = api.TrieSetting(votes=60, local_epsilon=10, users_per_layer=500_000)
    gboard = partial(api.plan_local, users=7_500_000, delta=1e-10, setting=setting)
    yield (
        "Simulating Gboard's pass: 15 layers of 500,000 devices, 60 votes, 20 words each",
        within(seconds(partial(gboard, words_per_user=20)), PASS_SECONDS, "{:.0f} s"),
    )
    plan = partial(hushword, "plan", "--users", 15_000_000)
    yield "`hushword plan --users 15000000`", f"{plan().seconds:.1f} s"
    yield (
        "With Ubuntu IRC as its proxy",
        f"{plan(IRC, '--vocab', DICTIONARIES['en']).seconds:.1f} s",
    )


if __name__ == "__main__":
    section(
        "Local speed",
        f"""The parts of the local routes, and the planner, by the clock. A report should be
        {TIMES_PEER} times as fast as the peer's.""",
    )
    table(("Work", "Time"), rows())
