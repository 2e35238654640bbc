"""What a run inherits from the runs before it (`--after`)."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hushword.api.auditing import open_audit, read_trust
from hushword.api.inputs import Vocab, read_given_words
from hushword.errors import InputError
from hushword.formats import dictionaries
from hushword.formats.folders import read_folder
from hushword.formats.review import REVIEW, WITHHELD, Review, read_withheld
from hushword.lm.model import Model
from hushword.protocol.bundle import Bundle, outputs_folder, under
from hushword.protocol.entries import Chain
from hushword.protocol.stage import Files
from hushword.protocol.tables import read_corrections, read_words
from hushword.text.languages import primary


@dataclass(frozen=True)
class History:
    """Empty for a first run. It is taken from the audited bundle, never from the copies."""

    folder: Path | None = None
    bundle: Bundle = field(default_factory=lambda: Bundle("", (), {}))
    chains: tuple[Chain, ...] = ()
    model: Files = field(default_factory=dict)
    """The last one trained."""

    @classmethod
    def read(cls, after: Path | str | None) -> Self:
        if after is None:
            return cls()
        folder = Path(after)
        if not (folder / "audit").is_dir():
            raise InputError(f"--after takes an earlier run's folder, and {folder} has no audit/")
        audit = open_audit(folder / "audit", read_trust(folder / "trust.toml"))
        if failure := audit.run().failure:
            raise InputError(f"{folder} fails its audit, at {failure}")
        model = under(audit.released("model"), "model/")
        return cls(folder, audit.bundle, tuple(audit.chains.values()), model)

    @property
    def language(self) -> str | None:
        return self.chains[-1].task.language if self.chains else None

    def training_start(
        self, base: Path | str | None, words: Path | str | None
    ) -> tuple[Model, dict[str, float], set[str]]:
        """The model to train, the words to take into it, and those that it must never suggest."""
        files = read_folder(Path(base)) if base else self.model
        if not files:
            raise InputError(
                "name the model to start from with --base, or a run of one with --after"
            )
        model = Model.from_files(files)
        for given in (base, words):
            if given:
                self.warn_if_uncounted(Path(given))
        new_words = self.words(model.language) | (read_given_words(Path(words)) if words else {})
        sources = (base and Path(base), words and Path(words).parent, self.folder)
        withheld = {word for source in sources if source for word in read_withheld(source)}
        return model, new_words, withheld

    def vocab(self, path: Path | str, language: str | None) -> Vocab:
        self.warn_if_uncounted(Path(path))
        return Vocab.read(path, language or self.language)

    def warn_if_uncounted(self, given: Path) -> None:
        """A run's ε treats its inputs as public. Say so if one comes from an uncounted run."""
        run = given.resolve().parent
        log = run / "audit" / "log.jsonl"
        if given.resolve().name == "base" and len(list(run.glob("audit/outputs/*"))) == 1:
            return  # A first run's base model has seen only public text.
        if log.is_file() and not set(log.read_bytes().splitlines()) <= set(self.bundle.entries):
            logging.getLogger(__name__).warning(
                "%s was itself learned from people's text, and the ε of this run does not cover "
                "that. If they are the same people, add --after %s to count both runs.",
                given,
                given.parent,
            )

    def outputs(self, name: str, language: str) -> list[bytes]:
        """Every earlier release of this name, oldest first. A host's log may mix languages."""
        chains = (one for one in self.chains if primary(one.task.language) == primary(language))
        names = (outputs_folder(chain.key) + name for chain in chains)
        return [self.bundle.outputs[name] for name in names if name in self.bundle.outputs]

    def corrections(self, language: str) -> list[tuple[str, str]]:
        tables = self.outputs("corrections.tsv", language)
        return [pair for data in tables for pair in read_corrections(data)]

    def model_in(self, language: str) -> Files:
        """The last model trained, unless it is another language's."""
        own = self.model and primary(Model.from_files(self.model).language) == primary(language)
        return self.model if own else {}

    def review_files(self) -> dict[str, bytes]:
        """The review and its dictionary, which a run that finds no words hands on to the next.

        Training alone leaves only the withheld words.
        """
        if self.folder is None:
            return {}
        paths = (self.folder / REVIEW, self.folder / WITHHELD)
        files = {path.name: path.read_bytes() for path in paths if path.is_file()}
        if REVIEW in files:
            path = self.folder / Review.read(self.folder).dictionary
            if path.is_file():
                files |= dictionaries.encode(dictionaries.load(path), path.name)
        return files

    def words(self, language: str) -> dict[str, float]:
        return {
            word: share
            for released in self.outputs("words.tsv", language)
            for word, share in read_words(released).items()
        }
