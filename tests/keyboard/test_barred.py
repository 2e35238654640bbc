"""What a keyboard does with a Spanish dictionary that marks nothing and lacks many forms."""

import pytest

from hushword.formats.dictionaries.combined import Combined
from hushword.keyboard.barred import _CURSES, curses
from hushword.keyboard.engine import Keyboard
from hushword.keyboard.flags import Flagger
from hushword.lm.lexicon import Lexicon
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.text.tokens import Tokeniser

WORDS = "maricones marido en antenas Monterrey ayuda ayudarme comprar me lo llevármelo llevar"


@pytest.fixture(scope="module")
def spanish():
    lexicon = Lexicon.build(dict.fromkeys(WORDS.split(), 1.0), set(), Tokeniser("es"))
    return Keyboard(pretrained("es", lexicon, [], Shape(words=64, width=4, units=4), silent))


@pytest.mark.parametrize("language", _CURSES)
def test_each_curse_is_one_folded_word(language):
    words = sorted(curses(language))
    assert Tokeniser(language).tokens(" ".join(words), set(words)) == words


def test_a_curse_is_never_offered_or_learned_and_is_left_as_typed(spanish):
    spanish.learn(["sudacas"] * 3)
    assert spanish.suggest("mari") == ["marido"]
    assert spanish.suggest("suda") == []
    assert spanish.correct("maricones maricnes") == "maricones maricnes"


@pytest.mark.parametrize(
    ("language", "word"), [("es", "Sudacas"), ("es", "fucking"), ("zh", "大傻逼"), ("en", "ret4rd")]
)
def test_a_curse_is_flagged_without_a_deny_list(language, word):
    flagger = Flagger(Combined.build({"casa": 1.0}, set(), language), Tokeniser(language), ())
    assert flagger.check(word, 1e-4).flag == "offensive"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("en atenas", "en antenas"),
        ("en Atenas", "en Atenas"),
        ("en Monterey", "en Monterrey"),
        ("ayudame", "ayudame"),
        ("comprarmelo", "comprarmelo"),
        ("llevarmelo", "llevármelo"),
    ],
)
def test_names_and_verbs_with_pronouns_are_not_turned_into_other_words(spanish, typed, meant):
    assert spanish.correct(typed) == meant
