"""Training on the devices: the two halves that join a stage's job to its route."""

from collections.abc import Iterable, Sequence

import numpy as np
import safetensors.numpy

from hushword.crypto.stream import Stream
from hushword.lm.lexicon import START
from hushword.privacy.noise import Noise
from hushword.progress import Progress
from hushword.protocol.device_training import Routed
from hushword.protocol.stage import Files
from hushword.text.tokens import Tokeniser
from hushword.workloads.base import Outcome
from hushword.workloads.device_defences import screened_sum
from hushword.workloads.device_descent import Descent
from hushword.workloads.device_jobs import Ballot, Job, Shared, Survey
from hushword.workloads.device_routes import packed
from hushword.workloads.training import sampled_text, starting_model
from hushword.workloads.training_defences import without_bursts

JOBS: dict[str, type[Job]] = {"survey": Survey, "descent": Descent, "ballot": Ballot}


class _Half:
    def __init__(self, stage: Routed, tokeniser: Tokeniser, files: Files) -> None:
        base = starting_model(tokeniser, files)
        self._stage = stage
        self._job = JOBS[stage.job](stage, base, Shared.read(base, files))


class FederatedDevice(_Half):
    def contribution(self, messages: Sequence[str], random: Stream) -> bytes:
        return self._contribute(messages, random, first=False)

    def first_contribution(self, messages: Sequence[str], random: Stream) -> bytes:
        return self._contribute(messages, random, first=True)

    def _contribute(self, messages: Sequence[str], random: Stream, first: bool) -> bytes:
        job, stage = self._job, self._stage
        text = sampled_text(job.base, messages, stage.recipe.tokens, random)
        (text,) = without_bursts([text], job.base)
        vector = np.zeros(stage.length, np.float32)
        if (text != START).any():
            with np.errstate(all="ignore"):
                vector = job.vector(text, first)
        return packed(stage, vector, job.shared.round, random)


class FederatedAggregate(_Half):
    def step(
        self,
        step: int,
        contributions: Iterable[bytes],
        checkpoint: bytes,
        noise: Noise,
        progress: Progress,
    ) -> Outcome:
        saved = safetensors.numpy.load(checkpoint) if checkpoint else {}
        saved = {name: values.copy() for name, values in saved.items()}
        noised = screened_sum(self._job, contributions, saved, noise)
        with np.errstate(all="ignore"):
            shared, outputs = self._job.advance(noised, saved)
        state = shared.to_files() if shared else {}
        return Outcome({**outputs, **state}, safetensors.numpy.save(saved))
