"""Sealed uploads of made-up words, for the subjects that load the host."""

import numpy as np

from benchmarks.processes import Service
from hushword.api.opening import Campaign, open_discovery
from hushword.crypto.stream import Stream
from hushword.device.round import Round
from hushword.protocol.upload import Envelope
from hushword.protocol.words import WordsStage
from hushword.workloads.items import pack

_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def sealed(envelope: Envelope, stage: WordsStage, count: int, seed: int) -> list[bytes]:
    """Each device has about twenty new words, from a Zipf law without end."""
    random, draws = Stream(), np.random.default_rng(seed).zipf(1.2, (count, 25)).tolist()
    sets = ([(f"w{n % 2**32:x}".translate(_LETTERS), 1) for n in set(ranks)] for ranks in draws)
    return [envelope.seal(pack(items, 500, stage), random) for items in sets]


def opened(running: Service, devices: int) -> Round:
    (vocab := running.folder / "vocab.txt").write_text("hello\n")
    return running.round(open_discovery(running.server, vocab, campaign=Campaign(devices)).id)
