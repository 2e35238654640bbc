"""Open a task on a host, planned as a run on a file would be."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hushword.api.auditing import read_trust
from hushword.api.history import History
from hushword.api.inputs import Paths, as_paths, listing
from hushword.api.local import weights_digest
from hushword.api.plans import Discovery, Plan, TrainingRoute, check_choice, training_plan
from hushword.api.reviewing import read_deny
from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.folders import read_folder
from hushword.formats.review import WITHHELD
from hushword.lm.model import Model
from hushword.protocol.bundle import prefixed, under
from hushword.protocol.regions import plan_regions
from hushword.protocol.task import check_budget
from hushword.service.client import Server
from hushword.service.messages import Opening, Status
from hushword.text.languages import language_tag

VOCAB, VOCAB_NAME, DENY, AFTER, BASE = "vocab/", "vocab-name", "deny.txt", "after/", "base-weights"
"""What a task carries for `fetch_task`."""

_USERS, _TRIAL_USERS = 10_000, 200
"""For a host that has counted no devices. Outside the enclave, cohorts must fill: too high a guess
leaves rounds empty and wastes every device's budget, and too low a one only leaves devices out."""
_DAY = 86_400
_MOST_DAYS = 80
_LEAST_ROOM = 1_000_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Campaign:
    """What a task on a host needs beyond the options of a run on a file."""

    users: int | None = None
    """How many devices are expected: by default, as many as the host last counted. The guarantee
    does not rest on it; cohorts and rounds do."""
    days: float = 6
    """For so long it takes uploads. Its key lasts a day more."""
    weekly: bool = False
    """For discovery only."""
    trust: Path | str | None = None
    """The trust file of the devices, whose anchors the task takes. By default, the host's own."""

    def __post_init__(self) -> None:
        if self.users is not None and not 1 <= self.users <= 5 * 10**8:
            raise InputError("--users must be from 1 to 500,000,000")
        most = 6.9 if self.weekly else _MOST_DAYS
        if not 0 < self.days <= most:
            raise InputError(f"--days must be over 0 and at most {most}")


_USUAL, _WORDS = Campaign(), Discovery()


def open_discovery(
    server: Server,
    vocab: Path | str,
    options: Discovery = _WORDS,
    campaign: Campaign = _USUAL,
    *,
    language: str | None = None,
    deny: Paths = (),
    after: Path | str | None = None,
) -> Status:
    """`after` is an earlier task's fetched folder."""
    history = _history(after, language, "--lang")
    words = history.vocab(vocab, language)
    attachments = {
        VOCAB_NAME: words.path.name.encode(),
        **prefixed(dictionaries.encode(words.dictionary, words.path.name), VOCAB),
    }
    if denied := read_deny(as_paths(deny)):
        attachments[DENY] = listing(denied)
    users = campaign.users or _expected_users(server, words.tokeniser.language, options.via)
    plan = options.plan(users, words, history)
    return _open(server, plan, replace(campaign, users=users), history, attachments)


def open_training(
    server: Server,
    base: Path | str | None,
    campaign: Campaign = _USUAL,
    *,
    words: Path | str | None = None,
    via: TrainingRoute = "enclave",
    epsilon: float = 8.0,
    delta: float = 1e-6,
    after: Path | str | None = None,
) -> Status:
    """Train from the model folder `base`, or from the last model of the fetched folder `after`."""
    check_choice("--via", via, TrainingRoute)
    check_budget(epsilon, delta)
    language = Model.from_files(read_folder(Path(base))).language if base and after else None
    history = _history(after, language, "--base")
    model, new_words, withheld = history.training_start(base, words)
    users = campaign.users or _expected_users(server, model.language, via)
    plan = training_plan(users, epsilon, delta, model, new_words, via)
    attachments = {BASE: weights_digest(under(plan.inputs, "base/"))}
    if withheld:
        attachments[WITHHELD] = listing(withheld)
    return _open(server, plan, replace(campaign, users=users), history, attachments)


def open_regions(
    server: Server,
    expected: Mapping[str, float],
    campaign: Campaign = _USUAL,
    *,
    language: str = "en",
    epsilon: float = 0.25,
    delta: float = 1e-8,
) -> Status:
    """Count the devices of a language by region, for the health page. `expected` are shares."""
    check_budget(epsilon, delta)
    plan = Plan((plan_regions(expected, epsilon, delta),), {}, language_tag(language), delta)
    users = campaign.users or _last_count(server, plan.language)
    return _open(server, plan, replace(campaign, users=users), History(), {})


def _last_count(server: Server, language: str) -> int | None:
    """A device joins a task of one round once, so its uploads are a count of devices."""
    done = (one for one in reversed(server.statuses()) if one.state == "done" and one.uploads)
    return next((one.uploads for one in done if (one.rounds, one.language) == (1, language)), None)


def _expected_users(server: Server, language: str, via: str) -> int:
    if users := _last_count(server, language):
        logger.warning("Planned for %s devices, as many as the host last counted.", f"{users:,}")
        return users
    users = _USERS if via == "enclave" else _TRIAL_USERS
    logger.warning("Planned for %s devices: --users gives your own number.", f"{users:,}")
    return users


def _history(after: Path | str | None, language: str | None, option: str) -> History:
    """A host's log holds the tasks of all its languages, and only one of them carries over."""
    history = History.read(after)
    languages = sorted({chain.task.language for chain in history.chains})
    if len(languages) < 2:
        return history
    if language not in languages:
        raise InputError(f"{after} has tasks in {', '.join(languages)}: pick one with {option}")
    return replace(history, chains=tuple(c for c in history.chains if c.task.language == language))


def _open(
    server: Server, plan: Plan, campaign: Campaign, history: History, attached: Mapping[str, bytes]
) -> Status:
    closes = int(time.time() + campaign.days * _DAY) + 1
    trust = read_trust(Path(campaign.trust)) if campaign.trust else None
    task = plan.task(trust.anchors if trust else server.anchors(), closes + _DAY)
    if trust:
        trust.charge_for(task)
    if any(
        {*chain.task.anchors.log_keys}.isdisjoint(task.anchors.log_keys) for chain in history.chains
    ):
        logger.warning(
            "%s is not from this host's log, so the ε of this task's audit leaves it out.",
            history.folder,
        )
    attachments = {**attached, **prefixed(history.review_files(), AFTER)}
    opening = Opening(
        task=task,
        inputs={name: data.hex() for name, data in plan.inputs.items()},
        attachments={name: data.hex() for name, data in attachments.items()},
        closes=closes,
        most_uploads=max(4 * (campaign.users or 0), _LEAST_ROOM),
        weekly=campaign.weekly,
    )
    return server.open(opening)
