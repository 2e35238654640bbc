"""The size of the trusted code, by what the two attested processes can import."""

import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import grimp

from benchmarks.markdown import paragraph, section, table
from hushword.attest.evidence import KINDS

_STARTS = [
    "hushword.cli.keyholder",
    "hushword.cli.worker",
    *(f"hushword.attest.{kind.module}" for kind in KINDS.values()),
    "hushword.api.enclaves",
]
_PARTS = {
    "Keys, receipts and the steps' order": "enclave crypto record errors progress",
    "Tasks and messages": "protocol",
    "Bounds, noise and accounting": "privacy",
    "The workloads of all routes": "workloads secagg",
    "The model and the tokeniser": "lm text",
    "Evidence of seven kinds, and the log": "attest trust tlog",
    "The shell: command line and sockets": "cli api service",
}


def lines_of(module: str) -> int:
    source = Path(find_spec(module).origin).read_text("utf-8")
    return sum(bool(line.strip()) for line in source.splitlines())


def main() -> None:
    graph = grimp.build_graph(
        "hushword",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    reached = set(_STARTS).union(*map(graph.find_upstream_modules, _STARTS))
    ours = {module for module in reached if module.startswith("hushword.")}
    part_of = {package: part for part, packages in _PARTS.items() for package in packages.split()}
    sizes = defaultdict(list)
    for module in ours:
        sizes[part_of[module.split(".")[1]]].append(lines_of(module))
    everything = sum(lines_of(module) for module in graph.find_descendants("hushword"))

    section(
        "Trusted code",
        """The modules of Hushword that `hushword keyholder` and `hushword worker` can import, with
        every verifier of evidence. Comments count, and blank lines do not.""",
    )
    rows = [(part, len(sizes[part]), sum(sizes[part])) for part in _PARTS]
    rows.append(("**All**", len(ours), sum(map(sum, sizes.values()))))
    table(("Part", "Files", "Lines"), rows)
    libraries = sorted(reached - ours - sys.stdlib_module_names - {"hushword"})
    paragraph(
        f"""The whole package has {everything:,} lines. Trusted too are the system in the image,
        Python, and these libraries with theirs: {", ".join(f"`{name}`" for name in libraries)}."""
    )


if __name__ == "__main__":
    main()
