"""The public operations, which the commands call. Each is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hushword.api.attacking import attack_epsilon as attack_epsilon
    from hushword.api.attestation import build_image as build_image
    from hushword.api.attestation import produce_evidence as produce_evidence
    from hushword.api.attestation import read_policy as read_policy
    from hushword.api.attestation import verify_evidence as verify_evidence
    from hushword.api.auditing import audit as audit
    from hushword.api.delivering import publisher_key as publisher_key
    from hushword.api.delivering import recall_model as recall_model
    from hushword.api.delivering import release_model as release_model
    from hushword.api.delivering import releases as releases
    from hushword.api.delivering import roll_out as roll_out
    from hushword.api.demonstration import demo as demo
    from hushword.api.devices import OneDevice as OneDevice
    from hushword.api.devices import device_budget as device_budget
    from hushword.api.devices import device_history as device_history
    from hushword.api.devices import give_consent as give_consent
    from hushword.api.devices import install_model as install_model
    from hushword.api.devices import invite as invite
    from hushword.api.devices import seal_to_file as seal_to_file
    from hushword.api.devices import withdraw_consent as withdraw_consent
    from hushword.api.enclaves import run_keyholder as run_keyholder
    from hushword.api.enclaves import run_worker as run_worker
    from hushword.api.evaluation import evaluate as evaluate
    from hushword.api.exporting import export as export
    from hushword.api.fleets import fleet as fleet
    from hushword.api.keyboards import forget_personal as forget_personal
    from hushword.api.keyboards import keyboard as keyboard
    from hushword.api.keyboards import learn_personal as learn_personal
    from hushword.api.leaking import attack_canary as attack_canary
    from hushword.api.leaking import attack_inversion as attack_inversion
    from hushword.api.leaking import attack_reconstruction as attack_reconstruction
    from hushword.api.learning import discover as discover
    from hushword.api.learning import run as run
    from hushword.api.learning import train as train
    from hushword.api.local_planning import plan_local as plan_local
    from hushword.api.opening import Campaign as Campaign
    from hushword.api.opening import open_discovery as open_discovery
    from hushword.api.opening import open_regions as open_regions
    from hushword.api.opening import open_training as open_training
    from hushword.api.operating import close_task as close_task
    from hushword.api.operating import fetch_task as fetch_task
    from hushword.api.operating import import_uploads as import_uploads
    from hushword.api.planning import plan as plan
    from hushword.api.plans import Discovery as Discovery
    from hushword.api.poisoning import attack_backdoor as attack_backdoor
    from hushword.api.pretraining import pretrain as pretrain
    from hushword.api.reviewing import review as review
    from hushword.api.serving import serve as serve
    from hushword.api.tokenising import tokens as tokens
    from hushword.api.trying import try_server as try_server
    from hushword.api.vocab import convert_vocab as convert_vocab
    from hushword.errors import InputError as InputError
    from hushword.errors import Refused as Refused
    from hushword.formats.tables import Layout as Layout
    from hushword.keyboard.correction import Edit as Edit
    from hushword.keyboard.engine import Keyboard as Keyboard
    from hushword.keyboard.personal import Personal as Personal
    from hushword.protocol.trie import TrieSetting as TrieSetting
    from hushword.service.client import Server as Server

_EXPORTS = {
    "api.attacking": ["attack_epsilon"],
    "api.attestation": ["build_image", "produce_evidence", "read_policy", "verify_evidence"],
    "api.auditing": ["audit"],
    "api.delivering": ["publisher_key", "recall_model", "release_model", "releases", "roll_out"],
    "api.demonstration": ["demo"],
    "api.devices": [
        "OneDevice",
        "device_budget",
        "device_history",
        "give_consent",
        "install_model",
        "invite",
        "seal_to_file",
        "withdraw_consent",
    ],
    "api.enclaves": ["run_keyholder", "run_worker"],
    "api.evaluation": ["evaluate"],
    "api.exporting": ["export"],
    "api.fleets": ["fleet"],
    "api.keyboards": ["forget_personal", "keyboard", "learn_personal"],
    "api.leaking": ["attack_canary", "attack_inversion", "attack_reconstruction"],
    "api.learning": ["discover", "run", "train"],
    "api.local_planning": ["plan_local"],
    "api.opening": ["Campaign", "open_discovery", "open_regions", "open_training"],
    "api.operating": ["close_task", "fetch_task", "import_uploads"],
    "api.planning": ["plan"],
    "api.plans": ["Discovery"],
    "api.poisoning": ["attack_backdoor"],
    "api.pretraining": ["pretrain"],
    "api.reviewing": ["review"],
    "api.serving": ["serve"],
    "api.tokenising": ["tokens"],
    "api.trying": ["try_server"],
    "api.vocab": ["convert_vocab"],
    "errors": ["InputError", "Refused"],
    "formats.tables": ["Layout"],
    "keyboard.correction": ["Edit"],
    "keyboard.engine": ["Keyboard"],
    "keyboard.personal": ["Personal"],
    "protocol.trie": ["TrieSetting"],
    "service.client": ["Server"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_MODULES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"hushword.{_MODULES[name]}"), name)
