"""The trust file: the anchors that a device or an auditor accepts, and its privacy ceilings."""

import tomllib
from typing import Annotated, Literal, Self

import tomli_w
from pydantic import Field, ValidationError

from hushword.errors import InputError, Refused
from hushword.privacy.events import Event, Gaussian, assumed, unamplified
from hushword.privacy.ledger import Budget
from hushword.protocol.task import Anchors, Task
from hushword.record import Digest, Record, first_problem


class TaskCeiling(Record):
    epsilon: Annotated[float, Field(gt=0)]
    delta: Annotated[float, Field(gt=0, lt=1)]


class Trust(Record):
    format: Literal[1] = 1
    secret_sampling: bool = False
    """Whether to accept that the host cannot see whom the enclave samples."""
    honest_devices: Annotated[int, Field(ge=0)] = 0
    """How many of a round's devices to take to be real and honest, on routes that need some."""
    anchors: Anchors
    publishers: tuple[Digest, ...] = ()
    """The Ed25519 keys whose catalogues of models a device installs from."""
    task: TaskCeiling = TaskCeiling(epsilon=8, delta=1e-6)
    """The most that one task may cost a person."""
    total: Budget = Budget(epsilon=65, delta=1e-5, order=2)
    """The most that all tasks together may. The default is a year's worth: see docs/devices.md."""

    def accepts_amplification(self, task: Task) -> bool:
        """Whether all that the task's smaller ε rests on is accepted."""
        return not self._lacks(task)

    def charge_for(self, task: Task) -> tuple[Event, ...]:
        """What the task costs under this trust, if its statement is true and under the ceiling."""
        task.check_guarantee()
        stated, amplified = task.guarantee, self.accepts_amplification(task)
        epsilon, delta = stated.epsilon if amplified else stated.epsilon_unamplified, stated.delta
        if epsilon > self.task.epsilon or delta > self.task.delta:
            why = f". Its stated ε = {stated.epsilon:.6g} needs a trust with {self._lacks(task)}"
            raise Refused(
                f"the task costs ε = {epsilon:.6g}, δ = {delta:g}, over the ceiling of "
                f"ε = {self.task.epsilon:.6g}, δ = {self.task.delta:g}"
                + (why if epsilon > stated.epsilon else "")
            )
        return task.events() if amplified else unamplified(task.events())

    def _lacks(self, task: Task) -> str:
        """The settings that the task's smaller ε rests on, and that this trust does not have."""
        needed = max(stage.route.honest_devices for stage in task.stages)
        sampled = any(isinstance(e, Gaussian) and e.sampling < 1 for e in assumed(task.events()))
        settings = {
            f"honest_devices = {needed}": needed > self.honest_devices,
            "secret_sampling = true": sampled and not self.secret_sampling,
        }
        return " and ".join(setting for setting, lacking in settings.items() if lacking)

    def to_toml(self) -> bytes:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True)).encode()

    @classmethod
    def from_toml(cls, data: bytes) -> Self:
        try:
            return cls.model_validate(tomllib.loads(data.decode("utf-8-sig")))
        except ValidationError as error:
            raise InputError(f"the trust file is not valid: {first_problem(error)}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"the trust file is not TOML in UTF-8: {error}") from None
