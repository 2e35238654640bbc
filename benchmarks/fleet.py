"""`hushword fleet` against a real host."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.discovery_fleets import contributions
from benchmarks.inputs import DICTIONARIES, IRC
from benchmarks.markdown import section, table
from benchmarks.processes import Service, service
from benchmarks.timing import hushword, seconds
from hushword.api.opening import Campaign, open_discovery
from hushword.crypto.stream import Stream
from hushword.formats.tables import read_people


def rows(running: Service) -> Iterator[tuple[object, ...]]:
    people, folder, random = read_people(IRC), running.folder, Stream()
    key = open_discovery(running.server, DICTIONARIES["en"], campaign=Campaign(len(people))).id
    round = running.round(key)
    limit = seconds(
        lambda: [round.envelope.seal(one, random) for one in contributions(round.workload, people)]
    )
    yield (
        "The limit: making and sealing on one core, with no disk or network",
        f"{limit:.1f}",
        "",
        "",
    )
    given = "--server", running.host.url, "--trust", folder / "host/trust.toml"
    for name in ("The fleet", "The fleet again, with nothing to send"):
        cost = hushword("fleet", IRC, *given, "--state", folder / "fleet")
        yield name, f"{cost.seconds:.1f}", f"{cost.cpu:.1f}", running.server.status(key).uploads


if __name__ == "__main__":
    section(
        "Fleet",
        """`hushword fleet` sends the words of Ubuntu IRC's people to a host on the same cores, with
        two durable writes and one durable upload for each device.""",
    )
    with TemporaryDirectory() as scratch, service(Path(scratch)) as running:
        table(("Work", "Seconds", "Its own CPU, s", "Uploads at the host"), rows(running))
