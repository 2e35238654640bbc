"""A PostgreSQL server of our own, from Debian's package, which has only a unix socket."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

INSTALLED = sorted(Path("/usr/lib/postgresql").glob("*/bin"))


@contextmanager
def postgresql() -> Iterator[Callable[[], str]]:
    """Gives a function that makes an empty database, and returns its URL."""
    if not INSTALLED:
        raise SystemExit("this needs Debian's postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # It declines to run as root.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        names = (f"empty{number}" for number in count())

        def run(program: str, *arguments: str) -> None:
            command = [INSTALLED[-1] / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def create() -> str:
            with psycopg.connect(host=folder, user="postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := next(names))}")
            return f"postgresql://postgres@/{name}?host={folder}"

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8")
        run("pg_ctl", "start", "-l", f"{folder}/log", "-o", f"-k {folder} -h ''")
        try:
            yield create
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
