"""The enclave's training from its first step to its last, without envelopes."""

from collections.abc import Callable, Iterable

from hushword.lm.lexicon import Ids
from hushword.lm.model import Model
from hushword.privacy.noise import Noise
from hushword.progress import Progress
from hushword.protocol.bundle import prefixed, under
from hushword.protocol.training import TrainingStage
from hushword.workloads.training import TrainingAggregate


def released_model(
    stage: TrainingStage,
    base: Model,
    texts: Iterable[Ids],
    noise: Callable[[int], Noise],
    progress: Progress,
) -> Model:
    """`noise` gives that of each step."""
    aggregate = TrainingAggregate(stage, base.tokeniser, prefixed(base.to_files(), "base/"))
    sent, checkpoint = [text.astype("<u4").tobytes() for text in texts], b""
    for step in range(stage.steps):
        outcome = aggregate.step(step, sent, checkpoint, noise(step), progress)
        checkpoint = outcome.checkpoint
    return Model.from_files(under(outcome.outputs, "model/"))
