"""Which command lines are timed, and at which sizes."""

from dataclasses import dataclass

UNTIMED = {
    "keyholder": "runs until it is stopped, and works under the commands of the service",
    "serve": "likewise",
    "worker": "likewise",
    "witness": "runs until it is stopped",
    "try": "runs until it is stopped, and answers as the filters do",
    "task resume": "needs a task that the host has paused",
    "attest produce": "needs confidential hardware or a TPM",
    "attest image": "needs a folder of wheels",
}


@dataclass(frozen=True)
class Part:
    unit: str
    sizes: tuple[int, ...]
    """Tiny, usual and ten times that; or one alone, where the input has no size."""
    script: str
    """Run in order, in one folder. What stands before `|` names a line's row, and a line without
    one only prepares. `$n` is the size, and `$id` the task that was last opened.
    """
    python_sizes: int = 3
    """At so many of the sizes the script runs a second time, from Python."""
    served: bool = False

    def lines(self) -> list[tuple[str | None, list[str]]]:
        lines = (line.partition("|") for line in self.script.strip().splitlines())
        return [
            (first.strip() if bar else None, f"{first} {rest}".split())
            for first, bar, rest in lines
        ]


_DISCOVER = "people.csv --vocab en.combined.gz --out"
_PHONE = "--trust host/trust.toml --state phone"

PARTS = {
    "discovery": Part(
        "people",
        (50, 1_500, 15_000),
        f"""
        discover | {_DISCOVER} words
        discover --what frequencies | {_DISCOVER} frequencies
        discover --what corrections | edits.csv --vocab en.combined.gz --out corrections
        discover --via local | {_DISCOVER} local
        review | words --list
        plan people.csv | --vocab en.combined.gz --users 100000
        evaluate | base people.csv
        """,
    ),
    "secure-discovery": Part(
        "people", (50, 200, 2_000), f"discover --via secagg | {_DISCOVER} words", python_sizes=2
    ),
    "planning": Part(
        "people in the fleet",
        (1_000, 100_000, 1_000_000),
        """
        plan | --users $n
        plan --via secagg | --users $n
        plan --via local | --users $n
        """,
    ),
    "pretraining": Part(
        "lines", (50, 2_000, 20_000), "pretrain | lines.txt --vocab en.combined.gz --out model"
    ),
    "training": Part(
        "people",
        (40, 300, 3_000),
        f"""
        run | {_DISCOVER} run
        run --via device | {_DISCOVER} run-on-devices
        train | people.csv --base base --out trained
        train --via device | people.csv --base base --out on-devices
        audit | on-devices/audit --trust on-devices/trust.toml
        """,
        python_sizes=2,
    ),
    "self-noised-training": Part(
        "people",
        (10, 30, 300),
        """
        train --via secagg | people.csv --base base --out secagg
        train --via local | people.csv --base base --out local
        """,
        python_sizes=2,
    ),
    "filters": Part(
        "lines",
        (3, 100, 1_000),
        """
        tokens | < lines.txt
        suggest | base < lines.txt
        correct | base < lines.txt
        compose | base < lines.txt
        proofread | base < lines.txt
        glide | base < traces.jsonl
        personal learn | base personal.json < lines.txt
        personal forget | base personal.json the
        """,
    ),
    "dictionaries": Part(
        "words",
        (200, 16_000, 160_000),
        """
        vocab convert words.combined out.dict |
        vocab convert out.dict out.dic |
        vocab convert out.dic out.xml |
        export sized model.onnx |
        export sized model.arpa |
        export sized model.dict |
        """,
        python_sizes=2,
    ),
    "service": Part(
        "people",
        (20, 200, 2_000),
        f"""
        task open regions | US=0.6 GB=0.4
        task cancel | $id
        task open discover | --vocab en.combined.gz --users $n
        fleet | people.csv --trust host/trust.toml --state phones
        device consent | words --state phone
        device send | {_PHONE} --text own.txt
        device history | --state phone
        device budget | {_PHONE}
        device withdraw | --state phone
        device invite | $id --out invitation.json
        device consent words --state offline
        device seal | invitation.json --trust app.toml --state offline --text own.txt --out sealed
        task import | $id sealed
        task status | $id
        task close | $id
        task fetch | $id --out words
        task open train | --base base --users $n
        fleet people.csv --trust host/trust.toml --state phones
        task close $id
        task fetch $id --out trained
        task list |
        model key | --publisher keys
        model release | trained --publisher keys
        model rollout | 1 100 --publisher keys
        device install | --trust app.toml --state phone
        model recall | 1 --publisher keys
        model list | --publisher keys
        """,
        python_sizes=2,
        served=True,
    ),
    "inversion": Part("victims", (10, 20, 200), "attack inversion --via device | --trials $n", 2),
    "epsilon": Part(
        "trials", (1_000, 3_000, 30_000), "attack epsilon --what discovery | --trials $n", 2
    ),
    "fixed": Part(
        "",
        (0,),
        """
        demo |
        attack canary --devices 1000 |
        attack backdoor --what cost --devices 1000 |
        attack reconstruction --via device --victims 20 | comments.csv --base base
        attest verify nitro | vectors/nitro/anchorage.cose --at 2022-11-09T23:00
        """,
    ),
}
