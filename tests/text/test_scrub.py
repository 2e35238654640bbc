import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scrubbing import CHAT, MUST_GO, ordinary_words_lost, spans_removed
from hushword.text.languages import CALENDAR_LANGUAGES, month_names
from hushword.text.scrub import Scrubber, rules
from hushword.text.tokens import Tokeniser

ENGLISH = Tokeniser("en")
PRIVATE = {
    "<email>": [
        *["jo.doe+tag@mail.example.co.uk", "o'brien@example.ie", "josé@exämple.de"],
        *["jo＠example．com", "jo\u200b@example.com", '"jo doe"@example.com', "用户@example.cn"],
        *["jo @ example.com", "jo[at]example.com", "jo (at) example (dot) com"],
        "jo at example dot com",
    ],
    "<phone>": [
        *["+1 (555) 010-4567 ext. 12", "(898)666-3621x0135", "+41 (0)96 471 07 95", "467 3395"],
        *["03.93.92.16.85", "555\u2011010\u20114567", "555–010–4567", "+62 812-3456-7890"],
        *["１３８１２３４５６７８", "٠٥٠١٢٣٤٥٦٧", "555\u00a0010\u00a04567"],
    ],
    # The last digit of each is wrong.
    "<card>": ["4111111111111112", "4111 1111 1111 1112", "3782-822463-10006"],
    "<iban>": [
        *["GB82WEST12345698765432", "GB82 WEST 1234 5698 7654 32", "gb82 west 1234 5698 7654 32"],
        *["NL91 ABNA 0417 1643 00", "FR14 2004 1010 0505 0001 3M02 606"],
    ],
    "<number>": ["078-05-1120", "078 05 1120", "90210", "AB123456C", "F162823540116", "12 34 56"],
    "<ip>": [
        *["192.0.2.1", "192.0.2.1:8080", "192.0.2.0/24", "2001:db8::ff00:42:8329", "::1"],
        *["fe80::1%eth0", "::ffff:192.0.2.1", "DC:0E:A1:29:09:13", "dc-0e-a1-29-09-13"],
    ],
    "<url>": [
        *["https://example.com/a_(b)?q=c&d#e", "HTTP://EXAMPLE.COM", "www.example.museum"],
        *["jodoe.photography", "mitienda.madrid", "jo.doe.cat", "jo-doe.py", "maria.garcia"],
        *["example.com", "shop.example.co.id/x", "t.me/jo", "ftp://example.org/~<login>/x"],
        *["T.ME/abc", "t.co", "163.cn"],
        *["https://zh.example.org/wiki/北京", "https://jo:pw@example.com/some/long/path/there"],
    ],
    "<user>": ["@jo", "@jo_doe's", "@jo.doe", "@张三", "u/jo-doe", "<login>", "xxxuserxxx"],
    "<date>": [
        *["2000-04-16", "2000-04-16T11:34:35Z", "12/1/1981", "1.12.1981", "12/01/81", "3-Mar-85"],
        *["March 3rd, 1985", "3rd of March", "Dec. 31", "MAY 2020", "1985年3月3日"],
        "*BIRTH_DATE*",
    ],
    "<secret>": [
        *["Tr0ub4dor&3", "P@ssw0rd!", "pa$$word", "Summer2024!", "qwerty123", "Password1"],
        *["xK9#mP2$vL", "sk-" + "abcdefghijklmnopqrstuvwx", "AKIA" + "ABCDEFGHIJKLMNOP"],
        *["d5de582c-e29b-4479-a34d-be3644aa8f1c", "a1b2-c3d4-e5f6", "wJalrXUtnFEMI/K7MDENG/bPxRf"],
    ],
    "<name>": ["[NAME]", "*FIRST_NAME*"],
    "<masked>": ["[RELIGION]", "*CITY*", "xxxmoneyxxx", "<unconvertable>"],
}
CASES = [(text, placeholder) for placeholder, texts in PRIVATE.items() for text in texts]


@pytest.mark.parametrize(("text", "placeholder"), CASES)
def test_a_private_span_becomes_one_placeholder(text, placeholder):
    for around in ["see {} now", "see ({}), now", "see: {}. Now", 'see "{}" now', "see\t{}\nnow"]:
        assert ENGLISH.tokens(around.format(text)) == ["see", placeholder, "now"]
    assert ENGLISH.unknown(text, set()) == []


@pytest.mark.parametrize(
    "text",
    [
        "COVID-19 mp3 b4 4ever gr8 H1N1 SARS-CoV-2 x86-64 iPhone15 Windows10 PlayStation5 100years",
        "COVID-19! #COVID19 COVID-19? f*ck *NEVER* [WIP] <tab> JavaScript getElementsByTagName",
        "look at this.Then xorg.conf p.ej. and/or wait...what e.g. Face::add",
        "at 12:30:45 in 2019 for 1,000 or 3.14 on 16.04.3",
        "you may go, the key is 42, my password expired, passwords are hard",
    ],
)
def test_ordinary_text_survives(text):
    assert Scrubber("en").spans(text) == []


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("en", "COVID-19 555 010 4567 4ever", "covid-19 <phone> 4ever"),
        ("en", "mp3 5550104567", "mp3 <phone>"),
        ("en", "my pw: swordfish ok", "my pw <secret> ok"),
        ("en", "my password is sunshine ok", "my password is <secret> ok"),
        ("en", 'PASSWORD: "correct horse" ok', "password <secret> ok"),
        ("en", "password hunter2 and PIN 1234", "password <secret> and pin <secret>"),
        ("en", r"in /home/jo/src or C:\Users\Jo", "in home <user> src or c users <user>"),
        ("es", "mi contraseña es gatito", "mi contraseña es <secret>"),
        ("es", "nací el 3 de marzo de 1985 al mar 3 veces", "nací el <date> al mar 3 veces"),
        ("id", "lahir 17 Agustus 1945", "lahir <date>"),
        ("ru", "до 5 марта 2020", "до <date>"),
        ("tr", "23 NİSAN ve 19 MAYIS", "<date> ve <date>"),
        (
            "es",
            "soy jo arroba correo punto es, mi clave es gatito",
            "soy <email> mi clave es <secret>",
        ),
        ("pt", "jo at correio ponto br", "<email>"),
        ("zh", "邮箱是jo@qq.com谢谢", "邮箱 是 <email> 谢谢"),
        ("zh", "电话13812345678见https://a.cn/x，好", "电话 <phone> 见 <url> 好"),
        ("zh", "密码是：abc好", "密码 是 <secret> 好"),
    ],
)
def test_the_words_around_a_span_stay(language, text, tokens):
    assert Tokeniser(language).tokens(text) == tokens.split()


@pytest.mark.parametrize(
    ("alphabet", "length", "least"),
    [
        (string.ascii_letters + string.digits, 32, 0.99),
        (string.ascii_letters + string.digits + "+/", 40, 0.99),
        ("0123456789abcdef", 32, 0.99),
        (string.ascii_letters + string.digits + "!@#$%^&*", 12, 0.85),
    ],
)
def test_generated_keys(alphabet, length, least):
    source = random.Random(0)
    keys = ["".join(source.choices(alphabet, k=length)) for _ in range(300)]
    assert sum(not ENGLISH.unknown(key, set()) for key in keys) >= least * len(keys)


def test_icu_has_the_months_of_every_language_that_is_asked_for():
    english = month_names("en")
    for language in CALENDAR_LANGUAGES - {"en"}:
        assert len(month_names(language)) >= 12, language
        assert month_names(language) != english, language


RULES = rules("en")
FRAGMENTS = [text for text, _ in CASES if text.isascii() and "://" not in text and text[0] != "@"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*FRAGMENTS, *" \t.-:/1a", "pin ", "at "]), max_size=5))
def test_the_hints_hide_nothing_from_the_rules(pieces):
    line = "".join(pieces)

    def covered(spans):
        return {place for start, end, _ in spans for place in range(start, end)}

    unhinted = [span for rule in RULES for span in rule.spans(line)]
    assert covered(ENGLISH._scrubber.spans(line)) == covered(unhinted)


def test_labelled_spans_leave_no_token(shared):
    removed = spans_removed()
    for kind in MUST_GO:
        gone, total = removed[kind]
        assert gone >= 0.99 * total > 0, kind


@pytest.mark.parametrize("corpus", CHAT)
def test_few_ordinary_words_are_lost(shared, corpus):
    lost, total = ordinary_words_lost(corpus, every=20)
    assert lost < 0.005 * total
