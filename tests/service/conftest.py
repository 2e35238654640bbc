import os
from contextlib import ExitStack, closing

import pytest

from benchmarks.postgresql import INSTALLED, postgresql
from tests.served import Served


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as running:
        yield lambda **options: running.enter_context(closing(Served(tmp_path, **options)))


@pytest.fixture
def served(serve):
    return serve()


@pytest.fixture(scope="session")
def new_postgresql():
    if not INSTALLED:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "needs Debian's postgresql"
        )
    with postgresql() as create:
        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue("new_postgresql")() if request.param == "postgresql" else None
