"""Cells whose meaning only the rest of the file shows: 1.234, and words such as NA."""

import numpy as np
import pytest

from elmgen import ElmgenError, read_data, read_rows
from elmgen.data import delimited
from elmgen.data.model_files import read_labelled

pytestmark = pytest.mark.filterwarnings("ignore:filled in")


def speeds(values, mark=".", separator=";", quote=""):
    cells = (f"{value:,}".replace(",", mark) for value in values)
    return f"rpm{separator}y\n" + "".join(f"{quote}{c}{quote}{separator}{c[-2:]}\n" for c in cells)


def first_input(path, **options):
    data = read_data(path, task="regression", features="rpm", **options).train
    return data.sample(data.n_rows)[0][:, 0].tolist()


@pytest.mark.parametrize("form", [(".", ";"), (",", ";"), (".", "\t"), (",", ",", '"')])
@pytest.mark.parametrize("values", [range(700, 2500, 61), range(500, 2500), range(2500, 990, -1)])
def test_whole_numbers_below_a_thousand_show_a_mark_to_be_for_thousands(write, monkeypatch, form, values):
    monkeypatch.setattr(delimited, "_BATCH_LETTERS", 1)
    assert first_input(write(speeds(values, *form))) == list(values)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("extra", [[], ["0"], ["17"], ["85"]])
def test_three_places_are_otherwise_decimals(write, mark, extra):
    text = speeds(range(15001, 19000, 97), mark) + "".join(f"{cell};1\n" for cell in extra)
    assert first_input(write(text))[0] == 15.001


def test_a_decimal_comma_in_the_last_row_counts(write):
    assert first_input(write(speeds(range(1001, 2000)) + "1.500;2,5\n"))[0] == 1001


def test_a_lone_999_may_be_a_mark_so_the_user_must_say(write):
    path = write(speeds([*range(1001, 2000, 30), 999]))
    with pytest.raises(ElmgenError, match="--decimal"):
        read_data(path)
    assert first_input(path, decimal=",")[0] == 1001


def test_a_bare_zero_beside_round_thousands_is_ambiguous(write):
    path = write(speeds([0, *range(1200, 13000, 700)]))
    with pytest.raises(ElmgenError, match="--decimal"):
        read_data(path)
    assert first_input(path, decimal=",")[:2] == [0, 1200]


def test_later_files_are_read_as_training_showed(write):
    first, second = write(speeds(range(700, 2500, 61))), write(speeds([1234, 2001]), "later.csv")
    assert first_input([first, second])[-1] == 2001
    assert read_rows(second, read_data(first).train.schema).tolist() == [[1234], [2001]]


def labelled(words, apart):
    """The last of the words marks rows that lie `apart`, or else rows drawn from the other classes."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(len(words), size=150)
    centres = (
        kinds if apart else np.where(kinds == len(words) - 1, rng.integers(len(words) - 1, size=150), kinds)
    )
    return "a,y\n" + "".join(
        f"{rng.normal(5 * c):.2f},{words[k]}\n" for c, k in zip(centres, kinds, strict=True)
    )


@pytest.mark.parametrize(
    ("words", "apart", "is_class"),
    [
        (["K", "Mg", "Na"], False, True),
        (["EU", "APAC", "NA"], False, True),
        (["walk", "run", "null"], True, True),
        (["minor", "major", "None"], False, True),
        (["walk", "run", "null"], False, False),
        (["good", "worn", "NA"], False, False),
        (["OK", "NG", "NA"], False, False),
        (["A", "B", "NA"], False, False),
        (["good", "worn", "nan"], False, False),
        (["0", "1", "NA"], True, False),
    ],
)
def test_a_word_for_nothing_may_be_a_class(write, words, apart, is_class):
    path = write(labelled(words, apart))
    data = read_data(path, task="classification").train
    assert {str(label) for label in data.classes} == set(words if is_class else words[:-1])
    assert read_labelled(path, data.schema).labels.tolist() == data.labels.tolist()


def test_sodium_is_a_category_beside_a_missing_one(write):
    path = write(
        "ion,a,y\n" + "".join(f"{['K', 'Na', 'Ca', 'NA'][i % 4]},{i % 7},{i % 5}.5\n" for i in range(40))
    )
    data = read_data(path).train
    assert data.categories == {0: ("Ca", "K", "Na")} and data.missing_counts.tolist() == [10, 0]
    assert np.array_equal(read_rows(path, data.schema, fill=False)[:4, 0], [1, 2, 0, np.nan], equal_nan=True)
    assert read_data(path, missing="Na").train.categories == {0: ("Ca", "K")}
