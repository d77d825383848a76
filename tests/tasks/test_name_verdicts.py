"""f(x) ≥ 0 means the same whatever the lengths of two names, and whatever their form."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lclr_torch as lclr
from experiments.full_names import Draw
from experiments.jobs import run_of
from experiments.name_lengths import LANGUAGES, yes_rates

pytestmark = pytest.mark.slow
LENGTHS = 1, 2, 3, 4, 6, 9, 14, 24, 48, 128
FIRMS = "Газпром Норд Альфа Мега Транс Кама Кристалл Сибирь Евраз Тандем".split()  # noqa: SIM905


@cache
def trained(language):
    return run_of([f"data.language={language}", "trainer.epochs=3"])


def yes_rate(pairs):
    return np.mean([record["prediction"] for record in trained("ru").predict(pairs)])


@pytest.mark.parametrize("language", LANGUAGES)
def test_unrelated_names_of_any_two_lengths_are_a_no(language):
    assert yes_rates(trained(language), LENGTHS, count=50).max() <= 0.02


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_run_holds_its_lengths_to_a_range_too(version):
    run = lclr.load(Path(__file__).parents[1] / f"saved/format_{version}/linear")
    ratios = [run.task.encode([("k", "кало" * k)]).global_features[0, :2] for k in (3, 30)]
    assert ratios[0].equal(ratios[1])
    ordinary = run.task.encode([("kalomirunesh", "кал")]).global_features[0]
    assert ordinary.tolist() == pytest.approx([np.log(4), np.log(4) ** 2, 2 / 15])


def test_an_initial_does_not_draw_a_very_long_name():
    listed = ["Петропавловск-Камчатский Петропавловск-Камчатский", "Анна Белова"]
    [ranked] = trained("ru").rank("A. Belova", listed, top=1)
    assert ranked["matches"][0]["candidate"] == "Анна Белова"
    assert yes_rate([("A", "Петропавловск-Камчатский"), ("Petropavlovsk-Kamchatsky", "А")]) == 0


@pytest.mark.parametrize(
    ("query", "form"),
    [
        ("K-T-M Holding", "{} Холдинг"),
        ("KTM Holding", "{} Холдинг"),
        ("B. D. Holding", "{} Холдинг"),
        ("K-T-M Holding", "{} Банк Холдинг"),
        ("Li International Holding", "{} Интернэшнл Холдинг"),
        ("Konstantin Vladimirovich Hu", "Константин Владимирович {}"),
        ("Konstantin Hu", "Константин Владимирович {}"),
        ("Holding", "{} Холдинг"),
    ],
)
def test_shared_words_do_not_carry_a_wrong_one(query, form):
    assert yes_rate([(query, form.format(firm)) for firm in FIRMS]) == 0


@pytest.mark.parametrize("title", ["Dr.", "DR"])
def test_a_short_word_as_initials_does_not_excuse_the_full_words(title):
    pairs = [(f"{title} Ivan Sergeevich Petrov", "Иван Денисович Романов")]
    assert yes_rate([*pairs, (f"{title} Oleg Ivanovich Smirnov", "Денис Романович И.")]) == 0


def test_the_right_name_is_a_yes_in_those_forms():
    assert yes_rate([("K-T-M Holding", b) for b in ("КТМ Холдинг", "Кама Транс Мега Холдинг")]) == 1


@pytest.mark.corpora
def test_a_missing_middle_name_costs_a_true_name_few_yeses():
    draw = Draw(0, 1, ["trainer.epochs=3"])
    score = draw.run.predictor
    whole, without = (
        np.mean(score([(" ".join(a.split()[::step]), b) for a, b in draw.asked]) >= 0)
        for step in (1, 2)
    )
    assert without >= whole - 0.05 >= 0.8
