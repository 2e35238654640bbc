"""Worst-case neighbours for the noise of the routes `device`, `secagg` and `local`.

In training a trial is one value of the vector, on which its victim puts a whole norm. The noise
treats all values alike, so many trials share a round.
"""

import math
from string import ascii_lowercase
from typing import Any

import numpy as np

from hushword.crypto.stream import Stream
from hushword.lab.attacks.distinguishing import Observed, Setting
from hushword.lab.attacks.training import FaultyNoise, multiplier_for
from hushword.lab.attacks.views import mixing_of
from hushword.lm.lexicon import Lexicon
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.privacy.blt import Strategy
from hushword.privacy.bounds import UNIT
from hushword.privacy.noise import Noise
from hushword.progress import silent
from hushword.protocol.defences import UpdateDefences
from hushword.protocol.device_training import TALLIES, LocalStage, MaskedStage, Recipe, SealedStage
from hushword.protocol.summed import Batches
from hushword.protocol.trie import LAYERS, plan_trie
from hushword.text.tokens import Tokeniser
from hushword.workloads.device_defences import screened_sum
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Shared
from hushword.workloads.device_routes import Arrays, correlated, packed

_ROUNDS, _GAP, _MOST = 4, 2, 2
_BATCHES = Batches(most=5, fewest=4, corrupt=1)
_HEAVIEST_VOTES = UpdateDefences(sketch_norm=1)


def correlated_rounds(setting: Setting) -> list[Observed]:
    return _correlated(setting, None, UNIT)


def sketched_rounds(setting: Setting) -> list[Observed]:
    """The victim's votes in the histogram, which the real enclave casts, lengthen its vector."""
    lexicon = Lexicon.build(dict.fromkeys(ascii_lowercase, 1.0), set(), Tokeniser("en"))
    model = pretrained("en", lexicon, [], Shape(words=64, width=4, units=1), silent)
    stage = _sealed(setting, model.network.flat.size + TALLIES, _HEAVIEST_VOTES)
    sent = packed(stage, np.ones(stage.length, np.float32), 0, setting.random)
    saved = Arrays()
    screened_sum(Descent(stage, model, Shared(model)), [sent], saved, Noise(setting.random))
    votes = saved["exact"][0, stage.length :]
    # The broken variant gives each table the norm that all of them should share.
    length = votes.sum() if setting.fault == "bound" else math.sqrt(votes @ votes)
    return _correlated(setting, _HEAVIEST_VOTES, math.hypot(UNIT, length))


def _sealed(setting: Setting, length: int, defences: UpdateDefences | None) -> SealedStage:
    strategy = Strategy.fitted(_ROUNDS, _GAP, _MOST)
    return SealedStage(**_fields(setting, length), strategy=strategy, defences=defences)


def _correlated(setting: Setting, defences: UpdateDefences | None, norm: float) -> list[Observed]:
    """The victim joins as early and as often as it may. The attacker undoes the correlation."""
    stage = _sealed(setting, 2 * setting.trials, defences)
    joined = np.arange(_ROUNDS) % _GAP == 0
    victims = np.repeat([norm, 0.0], setting.trials)
    noise, saved = FaultyNoise(setting), Arrays()
    sums = np.array([correlated(stage, joins * victims, saved, noise).total for joins in joined])
    mixing = mixing_of(stage)
    return [Observed(*np.split(mixing.T @ mixing @ joined @ sums, 2))]


def shared_noise(setting: Setting) -> list[Observed]:
    """A secure sum that keeps only the fewest honest devices that its terms allow."""
    return _self_noised(setting, MaskedStage, {"batches": _BATCHES})


def own_noise(setting: Setting) -> list[Observed]:
    return _self_noised(setting, LocalStage, {})


def _self_noised(
    setting: Setting, kind: type[MaskedStage | LocalStage], extra: dict[str, Any]
) -> list[Observed]:
    def sent(length: int, value: float, random: Stream) -> Any:
        stage = kind(**_fields(setting, length), **extra)
        vector = np.full(length, value, np.float32)
        return np.frombuffer(packed(stage, vector, 0, random), "<i4", length).astype(np.int64)

    # Under equal noise, the difference is what the secure step lets through of a huge value.
    key = setting.random.take(32)
    shift = sent(1, 1e6, Stream(key)) - sent(1, 0, Stream(key))
    vectors = _MOST * kind(**_fields(setting, 1), **extra).summed[1]
    noise = sum(sent(2 * setting.trials, 0, setting.random) for _ in range(vectors))
    present, absent = np.split(noise // setting.divisor_of("noise"), 2)
    return [Observed(present + _MOST * shift, absent)]


def trie_reports(setting: Setting) -> list[Observed]:
    """A layer of the trie with one device, which spends all of its votes on one character."""
    stage = plan_trie(LAYERS, setting.epsilon, setting.delta, "a")
    loosened = {"local_epsilon": stage.local_epsilon * setting.divisor_of("noise")}
    randomiser = stage.model_copy(update=loosened).randomiser(1)
    nothing = randomiser.choices - 1

    def scores(vote: int) -> Any:
        reports = randomiser.reports(np.full(setting.trials * stage.votes, vote), setting.random)
        reports = reports.reshape(setting.trials, -1)
        return (reports == 0).sum(axis=1) - (reports == nothing).sum(axis=1)

    return [Observed(scores(0) > 0, scores(nothing) > 0)]


def _fields(setting: Setting, length: int) -> dict[str, Any]:
    return {
        "job": "descent",
        "recipe": Recipe(learning_rate=1, damping=1, rare=1),
        "length": length,
        "rounds": _ROUNDS,
        "cohort": _BATCHES.most,
        "most": _MOST,
        "gap": _GAP,
        "multiplier": multiplier_for(setting, 1),
        "state_size": 1,
    }
