import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_cannot_names_a_test_that_exists():
    text = (ROOT / "docs/threat-model.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"^\| ([A-Z]) \| `(.+)` \|$", text, re.MULTILINE))
    tables = re.findall(r"\| Test \|\n.+\n((?:\|.+\n)+)", text)
    assert len(tables) == 7
    for row in "".join(tables).splitlines():
        for cited in row.split("|")[-2].split(";"):
            mark, *names = cited.replace(",", "").split()
            source = (ROOT / files[mark]).read_text(encoding="utf-8")
            assert names
            for name in names:
                assert re.search(rf"def test_\w*{name.strip('`')}", source), cited
