import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lclr_torch.pairs.text.folding import folded

# Each line is one name to those who type it. The first spelling is the folded one.
SAME = {
    "Turkish i": ["kirik", "Kırık", "KIRIK", "KİRİK"],
    "Greek capitals": ["παπαδοπουλοσ", "Παπαδόπουλος", "ΠΑΠΑΔΟΠΟΥΛΟΣ", "ΠΑΠΑΔΌΠΟΥΛΟΣ"],
    "Greek diaeresis": ["μαιοσ", "Μάιος", "ΜΑΪΟΣ"],
    "sharp s": ["strauss", "Strauß", "STRAUSS", "STRAUẞ"],
    "Lithuanian dot": ["ìnga", "Ìnga", "i\u0307\u0300nga"],
    "Armenian ligature": ["երեվան", "Երևան", "ԵՐԵՎԱՆ", "ԵՐԵՒԱՆ"],
    "Georgian capitals": ["ნინო", "ᲜᲘᲜᲝ"],
    "Persian keyboard": ["كريمي", "کریمی", "كريمى", "ﮐﺮﯾﻤﯽ"],
    "Urdu heh": ["شاهد", "شاہد", "شاھد"],
    "hamza on yeh": ["سائل", "سای\u0654ل"],
    "digits": ["لويس 14", "لويس ١٤", "لویس ۱۴"],
    "Yiddish ligatures": ["ווייס", "װײס"],
    "Romanian comma": ["ştefan ţiriac", "Ștefan Țiriac", "Ştefan Ţiriac"],
    "eth for d with stroke": ["đorđe", "Đorđe", "Ðorðe"],
    "Latin in Cyrillic": ["сергей", "Cepгeй", "CЕРГEЙ"],
    "Latin capitals in Cyrillic": ["николай", "Hиколай", "HИKOЛAЙ"],
    "Latin diaeresis in Cyrillic": ["пётр", "Пëтр"],
    "Ukrainian i": ["ігор їжак", "Iгор Ïжак"],
    "palochka": ["кіант", "КӀант", "КIант", "кӏант"],
    "Cyrillic in Latin": ["cara", "Саrа"],
    "Latin in Greek": ["νικοσ", "Nίκoς", "NIKOΣ"],
    "initials": ["а с пушкин", "А. С. Пушкин", "A.C. Пушкин"],
    "ideographs in Katakana": ["トニー", "卜二ー", "トニ一", "トニ―", "トニ-", "ﾄﾆｰ"],
    "spacing voice mark": ["ガラ", "カ゛ラ"],
    "radicals": ["西长", "⻄⻓"],
    "Devanagari vowel": ["ओम", "अोम", "आेम", "अ\u093e\u0947म"],
    "Malayalam chillu": ["രാമന്", "രാമൻ", "രാമന്\u200d"],
    "Thai ae": ["แดง", "เเดง"],
    "Thai am": ["น้\u0e4dา", "น้ำ", "น\u0e4d้า"],
    "apostrophes": ["o'neil", "O’Neil", "O´Neil", "OʽNeil", "O΄Neil", "Oꞌneil"],
    "dots": ["马克 李", *(f"马克{dot}李" for dot in "·・•‧∙⋅･.．\u3000ㆍ"), "马克 · 李"],
    "dashes": ["jean paul", "Jean-Paul", "Jean – Paul", "Jean_Paul", "Jean,Paul", "Jean−Paul"],
    "Japanese dashes": ["ジャン ポール", "ジャン＝ポール", "ジャン゠ポール", "ジャン-ポール"],
    "maqaf": ["תל אביב", "תל־אביב", "תל-אביב"],
    "Ethiopic word space": ["አበበ ቢቂላ", "አበበ፡ቢቂላ"],
}


@pytest.mark.parametrize("name", SAME)
def test_one_spelling_for_every_way_of_typing(name):
    assert set(map(folded, SAME[name])) == {SAME[name][0]}


@pytest.mark.parametrize(
    "name",
    [
        "cop",
        "сор",
        "ヘンリー八世",
        "山口ユキ",
        "一ノ瀬",
        "iphone手机",
        "йошкар",
        "أحمد",
        "मान",
        "...",
    ],
)
def test_what_is_spelt_so_stays(name):
    assert folded(name) == name


def test_every_letter_folds_as_its_other_case_does():
    for letter in map(chr, range(sys.maxunicode + 1)):
        if letter.isalpha() and letter.lower() != letter.upper():
            assert folded(letter.upper()) == folded(letter.lower()) == folded(letter), ascii(letter)


@given(st.text() | st.text("".join(text for texts in SAME.values() for text in texts)))
def test_folding_is_idempotent_and_blind_to_composition(text):
    letters = folded(text)
    assert folded(letters) == folded(unicodedata.normalize("NFD", text)) == letters
