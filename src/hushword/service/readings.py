"""What the health watch reads from releases and evidence. Each input is public or noised."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushword.attest.claims import Claims, Evidence
from hushword.attest.evidence import verify
from hushword.errors import Refused
from hushword.privacy.noise import PROBE_DRAWS, probe_passes, probe_ratio
from hushword.protocol.curve import CURVE, Curve
from hushword.protocol.entries import Outcome, Receipt
from hushword.protocol.frequencies import Coverage
from hushword.protocol.regions import REGIONS, RegionCounts, RegionsStage
from hushword.protocol.stage import Files
from hushword.protocol.task import Anchors, Task
from hushword.trust.anchors import judge_enclave

_TABLES = {
    "words.tsv": "new words",
    "corrections.tsv": "corrections",
    "frequencies.tsv": "word frequencies",
}
RESULTS = (*_TABLES, "coverage.json", CURVE, REGIONS)

_REGION_SLACK = 0.25
_REGION_SIGMAS = 4
_FIRMWARE = ("product", "tcb", "fmspc", "status", "evaluation", "firmware")


@dataclass(frozen=True)
class Release:
    key: str
    step: int
    outcome: Outcome
    ratio: float | None
    """The measured noise over the declared, of the probe that is furthest off."""
    sound: bool

    @classmethod
    def of(cls, receipt: Receipt, probes: bytes) -> Self:
        sizes = [PROBE_DRAWS[kind] for kind, _ in receipt.probes]
        parts = np.split(np.frombuffer(probes, "<i8"), np.cumsum(sizes[:-1], dtype=int))
        ratios = map(probe_ratio, receipt.probes, parts)
        furthest = max(ratios, key=lambda ratio: abs(ratio - 1), default=None)
        sound = receipt.outcome != "withheld" and all(map(probe_passes, receipt.probes, parts))
        return cls(receipt.key, receipt.step, receipt.outcome, furthest, sound)


@dataclass(frozen=True)
class Enclave:
    party: str
    platform: str = ""
    measurement: str = ""
    firmware: str = ""
    fault: str | None = None

    @classmethod
    def of(cls, party: str, evidence: Evidence, allowed: Iterable[Anchors], now: int) -> Self:
        seen = evidence.kind, "", ""
        # First without the policy, so that firmware under its floor is still shown.
        with suppress(Refused):
            seen = _described(verify(evidence, now))
        try:
            for anchors in allowed:
                seen = _described(judge_enclave(anchors, evidence, now, party))
        except Refused as refusal:
            return cls(party, *seen, fault=str(refusal))
        return cls(party, *seen)


def _described(claims: Claims) -> tuple[str, str, str]:
    levels = (f"{name} {claims.details[name]}" for name in _FIRMWARE if name in claims.details)
    return claims.kind, claims.measurement, ", ".join(levels)


@dataclass(frozen=True)
class RegionShare:
    region: str
    share: float
    expected: float
    margin: float
    """How far the share may lie from the expected one before it is `off`."""

    @property
    def off(self) -> bool:
        return abs(self.share - self.expected) > self.margin


def region_shares(stage: RegionsStage, counts: dict[str, int]) -> list[RegionShare]:
    """Among the devices that named a region."""
    total, others = max(sum(counts.values()), 1), len(stage.shares) - 1
    shares = []
    for region, expected in stage.shares.items():
        # The total is noised too: this is the spread of count − expected · total.
        spread = stage.multiplier * math.hypot(1 - expected, expected * math.sqrt(others))
        margin = _REGION_SLACK * expected + _REGION_SIGMAS * spread / total
        share = min(max(counts[region] / total, 0), 1)
        shares.append(RegionShare(region, share, expected, margin))
    return shares


@dataclass(frozen=True)
class Results:
    """Figures alone: released words wait for their review, and so stay off an open page."""

    figures: dict[str, float]
    curve: Curve | None
    regions: list[RegionShare]

    @classmethod
    def of(cls, task: Task, outputs: Files) -> Self:
        figures: dict[str, float] = {
            label: outputs[name].count(b"\n") - 1
            for name, label in _TABLES.items()
            if name in outputs
        }
        if "coverage.json" in outputs:
            figures["unknown words, %"] = 100 * Coverage.decode(outputs["coverage.json"]).oov_rate
        curve = Curve.decode(outputs[CURVE]) if CURVE in outputs else None
        if curve and curve.points:
            figures["top-1 in training, %"] = 100 * curve.points[-1].accuracy
        regions = []
        for stage in task.stages:
            if isinstance(stage, RegionsStage) and REGIONS in outputs:
                counts = RegionCounts.decode(outputs[REGIONS]).counts
                figures["devices with a region"] = max(sum(counts.values()), 0)
                regions = region_shares(stage, counts)
        return cls(figures, curve, regions)
