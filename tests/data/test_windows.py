"""Cutting logs into windows. Each sample holds its row's number, so a window shows where it came from."""

import numpy as np
import pytest

from elmgen import ElmgenError, ElmgenWarning, read_data, read_rows, window_data
from elmgen.data.blocks import with_blocks
from elmgen.data.model_files import read_labelled
from elmgen.model.featured import featured


def write_log(path, labels, first=0, **columns):
    columns = {"x": first + np.arange(len(labels)), **columns, "label": labels}
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    path.write_text("\n".join([",".join(columns), *rows]))
    return path


def rows_of(dataset):
    return dataset.sample(dataset.n_rows)[0]


def test_windows_stop_at_files_labels_groups_and_unlabelled_rows(tmp_path):
    labels = ["a"] * 20 + ["b"] * 17 + [""] + ["b"] * 18
    files = [
        write_log(tmp_path / "1.csv", labels, run=["p"] * 47 + ["q"] * 9),
        write_log(tmp_path / "2.csv", ["b"] * 10, 100, run=["q"] * 10),
    ]
    data = read_data(files, features="x", group="run", window=8)
    starts = [0, 8, 20, 28, 38, 47, 100]
    assert rows_of(data.train).tolist() == [list(range(start, start + 8)) for start in starts]
    assert data.train.labels.tolist() == [0, 0, 1, 1, 1, 1, 1]
    schema = data.train.schema
    assert rows_of(read_labelled(files, schema))[:, 0].tolist() == starts
    assert read_rows(files, schema)[:, 0].tolist() == [0, 8, 16, 24, 32, 47, 100]
    assert len(read_rows(write_log(tmp_path / "3.csv", ["?"] * 24), schema)) == 3


def test_windows_stop_where_the_clock_jumps_but_not_at_jitter(tmp_path):
    times = np.arange(60) * 10 + np.arange(60) % 3 + 5000 * (np.arange(60) >= 21)
    log = write_log(tmp_path / "log.csv", ["a"] * 40 + ["b"] * 20, time_ms=times)
    assert rows_of(read_data(log, window=8).train)[:, 0].tolist() == [0, 8, 21, 29, 40, 48]


@pytest.mark.parametrize("split", [None, "time"])
@pytest.mark.parametrize("hop", [1, 5, 15])
def test_overlapping_windows_never_straddle_a_split(hop, split, tmp_path):
    log = write_log(tmp_path / "log.csv", np.repeat(list("abab"), 700))
    data = read_data(log, features="x", window=16, hop=hop, split=split)
    windows = with_blocks(featured(data.train))
    rows, folds = rows_of(data.train), windows.validation().folds
    assert len(rows) == 4 * ((700 - 16) // hop + 1)
    assert sum(fold.test.sum() for fold in folds) > 0.15 * len(rows)
    for train, test in [*folds, *windows.folds()]:
        assert not np.intersect1d(rows[train], rows[test]).size


def test_a_moving_target_is_that_of_the_last_sample_and_a_steady_one_marks_recordings():
    x = np.arange(40.0)
    assert window_data(x, x / 2, 10).train.labels[:, 0].tolist() == [4.5, 9.5, 14.5, 19.5]
    steady = window_data(x, np.repeat([1.5, 2.5], [15, 25]), 10).train
    assert rows_of(steady)[:, 0].tolist() == [0, 15, 25]


@pytest.mark.parametrize(("layout", "start"), [(None, [0, 100, 1, 101]), ("planar", [0, 1, 2, 3])])
def test_the_layout_of_a_logs_channels_is_the_users(layout, start):
    log = (np.arange(16)[:, None] + [0, 100]).astype(np.int16)
    train = window_data(log, np.zeros(16), 8, layout=layout).train
    assert rows_of(train)[0, :4].tolist() == start
    assert train.integer_type == "int16"


@pytest.mark.parametrize(
    ("names", "planar"),
    [
        ([f"{axis}_{t}" for axis in ("ax", "ay") for t in range(8)], True),
        ([f"{axis}[{t}]" for t in range(8) for axis in ("ax", "ay")], False),
        ([f"t{t}_{axis}" for t in range(8) for axis in ("ax", "ay")], False),
    ],
)
def test_names_show_the_layout_of_rows_that_are_windows(names, planar):
    window = window_data(np.ones((3, 16)), [0, 1, 0], 8, names=names).train.window
    assert (window.channels, window.planar, window.hop) == (("ax", "ay"), planar, None)


def test_an_archive_may_hold_a_log_or_windows(tmp_path):
    np.savez(tmp_path / "log.npz", X=np.arange(64.0), y=np.arange(64) // 32)
    np.savez(tmp_path / "windows.npz", X=np.arange(64.0).reshape(8, 8), y=np.arange(8) // 4)
    for trained in ("log", "windows"):
        schema = read_data(tmp_path / f"{trained}.npz", window=8).train.schema
        for given in ("log", "windows"):
            assert read_rows(tmp_path / f"{given}.npz", schema).ravel().tolist() == list(range(64))


def test_a_class_too_brief_for_any_window_is_reported():
    with pytest.warns(ElmgenWarning, match="no window has the class 'tap'"):
        window_data(np.arange(40.0), ["a"] * 18 + ["tap"] * 4 + ["b"] * 18, 8)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((40, 1), {"window": 4}, "--window must be a whole number of at least 8"),
        ((40, 1), {"window": 8, "hop": 0}, "--hop must be"),
        ((40, 1), {"window": 8, "bands": 0}, "--bands must be"),
        ((40, 1), {"window": 10**9}, "past elmgen's limit"),
        ((40, 1), {"window": 32}, "the most there are is 20"),
        ((40, 1), {"window": 8, "window_features": "rms,kurtosys"}, "Did you mean 'kurtosis'"),
        ((40, 1), {"window": None, "hop": 4}, "add --window"),
        ((40, 16), {"window": 8}, "give --layout"),
        ((40, 128), {"window": 128, "hop": 64}, "leave out --hop"),
        ((40, 20), {"window": 8}, "no whole windows"),
        ((40, 3, 8), {"window": 8}, "8 samples × channels"),
    ],
)
def test_what_cannot_be_windows_is_refused(shape, options, message):
    with pytest.raises(ElmgenError, match=message):
        window_data(np.ones(shape), np.arange(40) // 20, **options)


def test_categories_are_refused(tmp_path):
    log = write_log(tmp_path / "log.csv", ["a"] * 20 + ["b"] * 20, gear=["low", "high"] * 20)
    with pytest.raises(ElmgenError, match="'gear' holds categories"):
        read_data(log, features="x,gear", window=8)


@pytest.mark.parametrize("layout", ["interleaved", "planar"])
def test_a_stack_of_windows_takes_the_layout_that_is_asked_for(layout):
    stack = np.arange(4 * 8 * 2.0).reshape(4, 8, 2)
    train = window_data(stack, [0, 1, 0, 1], 8, layout=layout).train
    assert train.window.planar == (layout == "planar")
    np.testing.assert_array_equal(train.sample(4)[0][:, train.window.columns(1)], stack[:, :, 1])
