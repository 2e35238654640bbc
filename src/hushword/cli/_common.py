"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Text = Annotated[
    list[Path],
    Argument(metavar="TEXT...", help="Tables with a user and a text column.", show_default=False),
]
Vocab = Annotated[Path, Option(metavar="FILE", help="The dictionary.")]
Out = Annotated[Path, Option(metavar="DIR", help="A new folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]
Language = Annotated[
    str | None,
    Option("--lang", metavar="TAG", help="BCP 47 tag. Default: the dictionary's, or else en."),
]
Epsilon = Annotated[float, Option(help="Privacy loss per person, for the whole command.")]
Delta = Annotated[float, Option(help="The δ of the (ε, δ) guarantee.")]
After = Annotated[
    Path | None,
    Option(metavar="DIR", help="Continue from an earlier run's words, model and budget."),
]
Deny = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Words to flag as offensive, one a line.")
]
What = Annotated[
    Literal["words", "corrections", "frequencies"],
    Option(help="New words; pairs in the columns typed and kept; or known words' shares."),
]
DiscoveryRoute = Annotated[
    Literal["enclave", "secagg", "local"],
    Option("--via", help="What leaves a device: sealed words, a masked table, or random reports."),
]
TrainingRoute = Annotated[
    Literal["enclave", "device", "secagg", "local"],
    Option(
        "--via",
        help="Train in the enclave; or on the devices, with the noise added by the enclave, "
        "in shares under masks, or whole by each device.",
    ),
]
DiscoveryEpsilon = Annotated[
    float | None,
    Option(help="Privacy loss per person, for the whole command.", show_default="1.0986"),
]
Votes = Annotated[
    int | None, Option(metavar="N", help="With --via local, in place of --epsilon. Gboard: 60.")
]
LocalEpsilon = Annotated[float | None, Option(help="Of each of those votes. Gboard: 10.")]
UsersPerLayer = Annotated[
    int | None, Option(metavar="N", help="With those votes. Gboard: 500000. Default: a 15th.")
]
UserColumn = Annotated[str, Option(metavar="NAME", help="The column that names the person.")]
TextColumn = Annotated[str, Option(metavar="NAME", help="The column that holds the text.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The tables' encoding.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
