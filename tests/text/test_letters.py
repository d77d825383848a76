import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lclr_torch.pairs.text.letters import spelling
from lclr_torch.pairs.text.sounds import SOUNDS, sound


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("Bogota\u0301", "bogotá"),
        ("  NEW\u00a0 York\t", "new york"),
        ("\u200fיְרוּשָׁלַיִם\u200e", "ירושלים"),
        ("ג׳ורג’", "ג'ורג'"),
        ("تل\u0640\u064e", "تل"),
        ("Москва\u0301", "москва"),
        ("Oslo\0\0", "oslo"),
        ("İzmir", "izmir"),
        ("ｶﾞﾗ", "ガラ"),
        ("תל־אביב", "תל-אביב"),
    ],
)
def test_one_spelling_for_every_way_of_typing(typed, clean):
    assert spelling(typed) == clean


@pytest.mark.parametrize("name", ["दिल्ली", "กรุงเทพ", "ガラ", "йошкар", "أحمد"])
def test_marks_that_are_part_of_the_spelling_stay(name):
    assert spelling(name) == name


@given(st.text())
def test_spelling_is_stable_and_every_letter_has_a_sound(text):
    letters = spelling(text)
    assert spelling(letters) == spelling(unicodedata.normalize("NFD", text)) == letters
    assert set(map(sound, letters)) <= set(SOUNDS)
