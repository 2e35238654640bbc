"""The one judge of evidence and of the log, shared by devices, the enclave and the auditor."""

from hushword.attest.claims import Claims, Evidence
from hushword.attest.evidence import verify
from hushword.errors import Refused
from hushword.protocol.entries import Entry, Logged, Offer, SignedReceipt, leaf_of
from hushword.protocol.task import Anchors, DeviceAnchors, lasting
from hushword.record import Record
from hushword.tlog.checkpoint import Checkpoint, Forked
from hushword.tlog.merkle import check_inclusion, leaf_hash
from hushword.tlog.note import WITNESS, Cosignature, NoteKey, cosignatures, signed_by

MAX_TASK_DAYS = 90


def judge_claims(anchors: Anchors | DeviceAnchors, claims: Claims, party: str) -> None:
    """That they come from accepted code on an accepted platform."""
    if claims.assurance not in anchors.assurances:
        raise Refused(f"the evidence rests on a {claims.assurance} root, which is not accepted")
    if claims.root not in anchors.roots:
        raise Refused(f"the evidence leads to a root that is not trusted: {claims.root}")
    if claims.measurement not in anchors.measurements:
        raise Refused(f"the {party}'s measurement is not trusted: {claims.measurement}")


def judge_enclave(anchors: Anchors, evidence: Evidence, at: int, party: str) -> Claims:
    claims = verify(evidence, at, anchors.policy)
    judge_claims(anchors, claims, party)
    # Without a floor, firmware that is known to be broken passes: AMD signs no rating of it, and
    # Intel goes on signing its old ones.
    if claims.kind in ("tdx", "sgx") and not anchors.policy.intel_evaluation:
        raise Refused("the policy names no floor for Intel's evaluation: set intel_evaluation")
    if claims.kind == "snp":
        product = claims.details["product"]
        if all(floor.product != product for floor in anchors.policy.snp):
            raise Refused(f"the policy names no floor for the firmware of AMD's {product}")
    return claims


def judge_evidence(anchors: Anchors, evidence: Evidence, bound: Record, at: int) -> Claims:
    """That an accepted enclave vouches for `bound`."""
    claims = judge_enclave(anchors, evidence, at, "enclave")
    if claims.bound.hex() != bound.digest():
        raise Refused("the evidence was made for other keys")
    return claims


def in_life(expires: int, time: int) -> bool:
    """Whether evidence for a task may be judged as of a time that the host chose.

    A device checks `expires` by its own clock, so this keeps the host from going back to when a
    broken platform was still rated sound.
    """
    return 0 < expires - time <= MAX_TASK_DAYS * 86_400


def judge_offer(anchors: Anchors, offer: Offer, at: int) -> Claims:
    """That the keyholder is trusted, and will hand its key to none but trusted workers."""
    # Vendors' certificates can be far shorter-lived than a task, so they are judged as of the
    # logged time.
    claims = judge_evidence(anchors, offer.evidence, offer.keys, offer.time)
    if not in_life(offer.task.expires, offer.time):
        raise Refused(f"a task must end within {MAX_TASK_DAYS} days of its evidence")
    if offer.keys.task != offer.task.digest():
        raise Refused("the keys were made for another task")
    # Workloads read state unchecked, since only the enclave writes it. The host's own could make a
    # device fail on some texts alone.
    if lasting(offer.task.inputs) != offer.task.inputs:
        raise Refused("the task's inputs pose as a step's state")
    _check_within(offer.task.anchors, anchors, "", "log_keys")
    if anchors.devices:
        if not offer.task.anchors.devices:
            raise Refused("the task admits devices without an attested key")
        _check_within(offer.task.anchors.devices, anchors.devices, "devices' ")
    if not offer.task.anchors.policy.within(anchors.policy):
        raise Refused("the task admits platforms that are not trusted")
    if at >= offer.task.expires:
        raise Refused("the task has expired")
    return claims


def _check_within(admitted: Record, trusted: Record, whose: str, *more: str) -> None:
    for field in ("assurances", "roots", "measurements", *more):
        if not set(getattr(admitted, field)) <= set(getattr(trusted, field)):
            raise Refused(f"the task admits {whose}{field.replace('_', ' ')} that are not trusted")


def demands_quorum(task: Anchors, anchors: Anchors) -> bool:
    """Whether each checkpoint on which a task's keyholder releases has the quorum of `anchors`."""
    strangers = len(set(task.witnesses) - set(anchors.witnesses))
    return max(task.quorum - strangers, 0) >= anchors.quorum


def judge_log_signature(anchors: Anchors, note: str) -> Checkpoint:
    return Checkpoint.open(note, map(NoteKey.parse, anchors.log_keys))


def judge_witnesses(anchors: Anchors, note: str) -> list[Cosignature]:
    found = cosignatures(note, [NoteKey.parse(text, WITNESS) for text in anchors.witnesses])
    if len(found) < anchors.quorum:
        raise Refused(
            f"{len(found)} trusted witnesses cosigned the checkpoint, and {anchors.quorum} must"
        )
    return found


def judge_logged(anchors: Anchors, logged: Logged) -> Offer | SignedReceipt:
    """The entry, if a trusted log holds it and a quorum has seen that log."""
    checkpoint = judge_log_signature(anchors, logged.checkpoint)
    judge_witnesses(anchors, logged.checkpoint)
    leaf = leaf_hash(leaf_of(Entry(entry=logged.entry).encode()))
    check_inclusion(leaf, logged.index, checkpoint.size, logged.proof, checkpoint.root)
    return logged.entry


def judge_history(anchors: Anchors, logged: Logged, remembered: tuple[str, ...]) -> tuple[str, ...]:
    """That a judged entry's checkpoint extends what is remembered. Returns what to remember now.

    Checkpoints stay signed, so that two which conflict are proof against their log.
    """
    new = Checkpoint.unverified(logged.checkpoint)
    proofs = {consistency.size: consistency.proof for consistency in logged.consistency}
    others = []
    for note in remembered:
        try:
            earlier = judge_log_signature(anchors, note)
        except Refused:
            earlier = None  # Its key is not in this trust file.
        if earlier is None or earlier.origin != new.origin:
            others.append(note)
        elif earlier.size < new.size and earlier.size not in proofs:
            raise Forked(f"no proof came that the log extends the one seen at {earlier.size}")
        else:
            new.check_extends(earlier, proofs.get(earlier.size, ()))
    return (*others, signed_by(logged.checkpoint, map(NoteKey.parse, anchors.log_keys)))
