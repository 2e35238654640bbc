import pytest

from hushword.errors import Refused
from hushword.privacy.events import unamplified
from hushword.protocol.device_plans import plan_on_devices
from hushword.trust.file import TaskCeiling
from tests.tiny_model import base, inputs, stage
from tests.world import World


@pytest.mark.parametrize("assumption", ["secret_sampling", "honest_devices"])
def test_a_smaller_epsilon_is_charged_only_if_what_it_rests_on_is_accepted(assumption):
    if assumption == "secret_sampling":
        descent = stage().descent.model_copy(update={"sampling": 0.1})
        stages = (stage().model_copy(update={"descent": descent}),)
    else:
        stages = plan_on_devices("secagg", 400, 8, 1e-8, base().to_files())
    world = World(stages, inputs())
    task, trust = world.task, world.trust
    assert trust.charge_for(task) == task.events() != unamplified(task.events())

    less = False if assumption == "secret_sampling" else trust.honest_devices - 1
    wary = trust.model_copy(update={assumption: less})
    with pytest.raises(Refused, match=f"over the ceiling.* needs a trust with {assumption} = "):
        world.round(trust=wary)
    lavish = wary.model_copy(update={"task": TaskCeiling(epsilon=1e9, delta=1e-8)})
    assert lavish.charge_for(task) == unamplified(task.events())
