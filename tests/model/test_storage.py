import io
import json
import zipfile

import numpy as np
import pytest

from elmgen import ElmgenError, load
from elmgen.ir import PRECISIONS
from elmgen.limits import LIMITS
from tests.random_models import random_model, shaped_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.npz"
    shaped_model(np.random.default_rng(0), 4, [(9, True)], 3, classifier=True, degree=2, categories=1)[
        0
    ].save(path)
    return path


def rewritten(source, target, **changes):
    with np.load(source, allow_pickle=False) as archive:
        np.savez(target, **{**archive, **changes})
    return target


@pytest.mark.parametrize("seed", range(8))
def test_a_saved_model_predicts_and_builds_the_same(seed, tmp_path):
    model, rows = random_model(seed, 2000)
    model.save(tmp_path / "a.npz")
    loaded = load(tmp_path / "a.npz")
    assert loaded.predict(rows).tolist() == model.predict(rows).tolist()
    for precision in PRECISIONS:
        assert loaded.generate("stm32f4", precision).files == model.generate("stm32f4", precision).files
    loaded.save(tmp_path / "b.npz")
    assert (tmp_path / "b.npz").read_bytes() == (tmp_path / "a.npz").read_bytes()


def test_the_file_holds_no_training_row(tmp_path):
    model, rows = shaped_model(np.random.default_rng(0), 6, [(20, True)], 1)
    model.save(tmp_path / "model.npz")
    content = (tmp_path / "model.npz").read_bytes()
    assert not any(row.astype(real).tobytes() in content for row in rows for real in ("f4", "f8"))


def test_files_that_are_no_model_name_the_cause(saved, tmp_path):
    (tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:2000])
    (tmp_path / "empty.npz").touch()
    np.savez(tmp_path / "data.npz", X=np.ones(3))
    rewritten(saved, tmp_path / "newer.npz", format_version=99)
    rewritten(saved, tmp_path / "pickled.npz", a0=np.array([print], object))
    causes = {
        "absent": "No such file",
        "cut": "truncated",
        "empty": "truncated",
        "data": "not an elmgen model: it holds X",
        "newer": "format 99, newer .* upgrade elmgen",
        "pickled": "not a valid model",
    }
    for name, cause in causes.items():
        with pytest.raises(ElmgenError, match=cause):
            load(tmp_path / f"{name}.npz")


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes in a model file", 1000)
    with pytest.raises(ElmgenError, match="past elmgen's limit of 1,000"):
        load(saved)


def test_an_array_that_claims_more_than_it_holds_is_refused(saved, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(tmp_path / "bad.npz", "w") as target:
        for name in source.namelist():
            target.writestr(name, header.getvalue() if name == "a0.npy" else source.read(name))
    with pytest.raises(ElmgenError, match="damaged"):
        load(tmp_path / "bad.npz")


def leaves(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    yield path
    for key, child in children:
        yield from leaves(child, (*path, key))


@pytest.mark.parametrize("hostile", ["*/ INJECTED /*", -1, 2**70, 1.5, None, [], {"$array": "a3"}])
def test_no_altered_field_crashes_or_reaches_the_c(hostile, saved, tmp_path):
    with np.load(saved) as archive:
        text = archive["elmgen"].tobytes()
    paths = list(leaves(json.loads(text)))[1:]
    refused = 0
    for chosen in np.random.default_rng(len(str(hostile))).choice(len(paths), 70, replace=False):
        node = index = json.loads(text)
        *parents, last = paths[chosen]
        for key in parents:
            node = node[key]
        node[last] = hostile
        path = rewritten(
            saved, tmp_path / "m.npz", elmgen=np.frombuffer(json.dumps(index).encode(), np.uint8)
        )
        try:
            files = load(path).generate("stm32f4", "int8").files
        except ElmgenError:
            refused += 1
            continue
        for content in files.values():
            assert not any("*/ INJECTED" in line and '"' not in line for line in content.splitlines()), paths[
                chosen
            ]
    assert refused > 30
