"""The small files that the docs' examples name."""

import csv

from hushword import api
from hushword.lab.demo_fleet import generate

PEOPLE = 240


def write_samples(folder):
    fleet = generate(2 * PEOPLE)
    tables = {
        "chat.csv": fleet.people[:PEOPLE],
        "chat2.csv": fleet.people[PEOPLE:],
        "test.csv": fleet.other_people[:40],
    }
    for name, people in tables.items():
        rows = [(user, text) for user, texts in enumerate(people) for text in texts[:12]]
        _write_table(folder / name, ("user", "text"), rows)
    edits = [(user, "teh", "the") for user in range(PEOPLE)]
    _write_table(folder / "edits.csv", ("user", "typed", "kept"), edits)
    lists = {"books.txt": fleet.public[:300], "words.txt": fleet.dictionary, "slurs.txt": ["yeet"]}
    for name, lines in lists.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    api.convert_vocab(folder / "words.txt", folder / "en.combined", language="en")


def _write_table(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
