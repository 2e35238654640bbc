import inspect

import pytest

from hushword import api


@pytest.mark.parametrize("name", [name for name in dir(api) if name.islower()])
def test_a_function_that_takes_a_path_takes_it_as_a_string_too(name):
    for parameter in inspect.signature(getattr(api, name)).parameters.values():
        written = str(parameter.annotation)
        assert "pathlib" not in written or "str" in written, parameter
