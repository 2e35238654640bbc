"""What the docs name exists: commands, options, functions, files and headings."""

import re
from urllib.parse import unquote

import pytest
import typer

from hushword import api
from hushword.cli import build
from tests.docs.pages import PAGES, ROOT, anchors, blocks, code_spans, links

ROOT_COMMAND = typer.main.get_command(build())
CONTEXT = re.compile(r"hushword (upload|[a-z ]+ \d\\n)$")


def unknown_in(line):
    """The commands and options of a `hushword` line that the program lacks."""
    words = re.split(r"\s[|&#>]", line)[0].split()[1:]
    commands = [ROOT_COMMAND]
    while hasattr(commands[0], "commands") and words and re.fullmatch(r"[a-z|]+", words[0]):
        names = words.pop(0).split("|")
        if missing := [name for name in names if name not in commands[0].commands]:
            return missing
        commands = [commands[0].commands[name] for name in names]
    options = {"--help"} | {
        name
        for command in commands
        for parameter in command.params
        for name in (*parameter.opts, *parameter.secondary_opts)
    }
    return [
        name for name in re.findall(r"--[a-z][a-z0-9-]*", " ".join(words)) if name not in options
    ]


def test_a_wrong_command_or_option_is_noticed():
    assert unknown_in("hushword task status|close ID --server URL | jq --raw-output") == []
    assert unknown_in("hushword task shut ID") == ["shut"]
    assert unknown_in("hushword run chat.csv [--seed 1]") == ["--seed"]


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_functions_exist(page):
    texts = code_spans(page) + [block.text.replace("\\\n", " ") for block in blocks(page)]
    # The signing contexts of the wire begin with the same word.
    for text in (text for text in texts if not CONTEXT.match(text)):
        for line in re.findall(r"(?:^|[|($] ?)(hushword [^)\n]*)", text, re.MULTILINE):
            assert not unknown_in(line), line
        for name in re.findall(r"\bapi\.(\w+)(?![\w.])", text):
            assert name in dir(api), name


@pytest.mark.parametrize("page", PAGES)
def test_no_example_hides_in_a_block_without_a_language(page):
    for block in blocks(page):
        assert block.language or not re.search(r"^hushword ", block.text, re.MULTILINE), block


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        if not link.startswith("https://"):
            name, _, anchor = unquote(link).partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link
