"""Try a host with one real device client for each person of a file."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from hushword.api.auditing import read_trust
from hushword.api.inputs import Paths, as_paths
from hushword.device.link import CONNECTIONS, Link
from hushword.device.storage import Folder
from hushword.device.texts import served_as
from hushword.errors import InputError
from hushword.formats.tables import Layout, read_people
from hushword.lab.fleet_state import FleetState
from hushword.lab.remote_fleet import RemoteFleet, Tally
from hushword.progress import Progress, silent
from hushword.protocol.wire import Listed
from hushword.text.languages import primary

_USUAL = Layout()
_TEXT = ("text",)
_COLUMNS = {"corrections": ("typed", "kept"), "regions": ("region",)}


def fleet(
    text: Paths,
    server: str,
    trust: Path | str,
    state: Path | str,
    *,
    language: str | None = None,
    layout: Layout = _USUAL,
    ca: Path | str | None = None,
    patience: float = 120,
    progress: Progress = silent,
) -> Tally:
    """Every device consents to everything, and joins each open task, or those of `language`.

    The folder `state` keeps each user's budget and history from one call to the next, and no text.
    """
    link, accepted, paths = Link(server, ca), read_trust(Path(trust)), as_paths(text)
    wanted = language and served_as(language)

    @cache
    def table(columns: tuple[str, ...]) -> dict[str, list[str]] | InputError:
        try:
            return dict(read_people(paths, layout, columns, progress).named())
        except InputError as error:
            return error

    def people(listed: Listed) -> dict[str, list[str]]:
        if wanted and wanted != primary(listed.language):
            return {}
        rows = table(_COLUMNS.get(listed.workload, _TEXT))
        if isinstance(rows, InputError):
            logging.getLogger(__name__).warning("Task %s is left out: %s", listed.key[:16], rows)
            return {}
        return rows

    if isinstance(error := table(_TEXT), InputError) and all(
        isinstance(table(columns), InputError) for columns in _COLUMNS.values()
    ):
        raise error
    with ExitStack() as resources:
        folder = resources.enter_context(Folder(state))
        journals = resources.enter_context(closing(FleetState(folder.path / "devices.db")))
        threads = ThreadPoolExecutor(CONNECTIONS)
        resources.callback(threads.shutdown, cancel_futures=True)
        return RemoteFleet(link, threads, patience, progress).run(accepted, journals, people)
