import pytest

from hushword.errors import InputError
from hushword.keyboard.engine import Keyboard
from hushword.lm.lexicon import Lexicon
from hushword.lm.network import Shape
from hushword.lm.pretraining import pretrained
from hushword.progress import silent
from hushword.text.tokens import Tokeniser


def keyboard_of(language, words):
    lexicon = Lexicon.build(words, set(), Tokeniser(language))
    return Keyboard(pretrained(language, lexicon, [], Shape(words=64, width=4, units=4), silent))


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("thank you ", "very"),
        ("thank you, ", "very"),
        ("we went to ", "London"),
        ("they lost th", "their"),
        ("I think th", "there"),
        ("lon", "London"),
        ("ubu", "Ubuntu"),
        ("Gov", "Government"),
        ("GOV", "GOVERNMENT"),
        ("Iph", "iPhone"),
        ("dont", "don't"),
        ("don’", "don't"),
        ("cafe", "café"),
        ("internationali", "internationalisation"),
    ],
)
def test_the_best_word(keyboard, text, best):
    assert keyboard.suggest(text)[0] == best


def test_a_sentence_opens_afresh_and_with_a_capital(keyboard):
    opening = keyboard.suggest("")
    assert len(opening) == 3
    assert all(word[0].isupper() for word in opening)
    assert keyboard.suggest("thank you. ") == opening
    assert keyboard.suggest("thank Dr. ") != opening


@pytest.mark.parametrize("text", ["", "the ", "d", "dic", "dick", "he", "heck", "bec", "<"])
def test_what_is_never_offered(keyboard, text):
    offered = {word.lower() for word in keyboard.suggest(text, 1000)}
    assert not offered & {"dick", "heck", "becuase"}
    assert not any(word.startswith("<") for word in offered)


def test_nothing_completes_an_address(keyboard):
    assert keyboard.suggest("write to jo@example.the") == []


def test_turkish_capitals():
    assert keyboard_of("tr", {"için": 2, "ırmak": 1}).suggest("") == ["İçin", "Irmak"]
    assert keyboard_of("tr", {"için": 2, "ırmak": 1}).suggest("IR") == ["IRMAK"]


def test_chinese_has_more_letters_than_codes():
    words = {chr(0x4E00 + number) + "们": 2.0 for number in range(2000)} | {"中国": 3, "中国人": 1}
    assert keyboard_of("zh", words).suggest("我是中") == ["中国", "中们", "中国人"]


def test_a_whole_chinese_word_is_offered_with_the_next_and_never_makes_a_curse():
    keyboard = keyboard_of("zh", {"喜欢": 1, "他妈": 1, "的": 9, "你": 5, "猫": 3})
    assert keyboard.suggest("你喜欢") == ["喜欢的", "喜欢你", "喜欢猫"]
    assert keyboard.suggest("他妈") == ["他妈你", "他妈猫"]


def test_compose_goes_as_far_as_it_is_sure(keyboard):
    assert keyboard.compose("thank you ").startswith("very much")
    assert keyboard.compose("thank yo").startswith("u very much")
    assert keyboard.compose("thank you,").startswith(" very much")
    assert keyboard.compose("we went to ").startswith("London")
    assert keyboard.compose("thank you ", 0.9999) == ""
    assert keyboard.compose("government ") == keyboard.compose("") == ""
    with pytest.raises(InputError, match="confidence"):
        keyboard.compose("thank you ", float("nan"))
