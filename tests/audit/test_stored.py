"""A log is for good, so a field that is added to a stage must not change what is logged already."""

from pathlib import Path

from hushword.protocol.entries import Entry


def test_offers_that_a_host_has_logged_still_read_and_hold():
    lines = Path(__file__).with_name("offers.jsonl").read_bytes().splitlines()
    tasks = [Entry.decode(line).entry.task for line in lines]
    for task in tasks:
        task.check_guarantee()
    workloads = [task.stages[0].workload for task in tasks]
    assert workloads == ["words", "training", "regions", "device-training"]
