"""hushword tokens"""

import json
from typing import Annotated

from typer import Option

from hushword.cli._terminal import input_lines


def command(
    language: Annotated[str, Option("--lang", metavar="TAG", help="BCP 47 tag.")] = "en",
) -> None:
    """Show what a device would learn from: a JSON list of words for each line of input.

    Words are in NFC and lower case. What is scrubbed appears as a placeholder, such as <email>.
    """
    from hushword.api.tokenising import tokens

    for words in tokens(input_lines(), language):
        print(json.dumps(words, ensure_ascii=False), flush=True)
