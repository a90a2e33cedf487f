"""The speed benchmark runs, and its peers do the real work. RV32 needs no download."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.speed import __main__ as command
from benchmarks.speed import measure, models, peers, store
from elmgen.runners.tools import Fault
from elmgen.targets import RV32


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "folder", lambda: tmp_path)


@pytest.fixture
def _rv32(need_core):
    need_core(RV32, "gcc")
    need_core(RV32, "clang")


@pytest.mark.usefixtures("_rv32")
def test_a_subset_prints_its_tables_and_draws_its_chart(capsys, tmp_path):
    chart = tmp_path / "speed.svg"
    command.main(["--target", "rv32imc", "--model", "S", "--quick", "--chart", str(chart)])
    assert "| RV32IMC | int8 | plain loop |" in capsys.readouterr().out
    assert "fastest C loop" in chart.read_text()


@pytest.mark.usefixtures("_rv32")
def test_a_peer_with_wrong_answers_gets_no_figure(monkeypatch):
    source = peers.fused_loop("S", RV32, "int8")["fused"]
    wrong = replace(source, network=replace(source.network, outputs=source.network.outputs + 1))
    monkeypatch.setitem(peers.PEERS, "fused loop", lambda *_: {"fused": wrong})
    with pytest.raises(Fault, match="right answers"):
        measure.best_of("fused loop", measure.Case("rv32imc", "int8", "S"))


def test_the_peers_integers_follow_the_model():
    real, whole = models.real_network("S"), models.integer_network("S", "int8")
    assert np.corrcoef(real.outputs[:, 0], whole.outputs[:, 0])[0, 1] > 0.99
