"""The models that wrap other libraries use them rightly."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest

from engine.data.audience import Audience
from engine.errors import InputError
from engine.models import MODELS, fit_model
from engine.models.base import Labels
from engine.models.libraries import RIVALS, library

ROWS = np.arange(200)


@pytest.fixture
def world():
    rng = np.random.default_rng(0)
    # The second column stays whole numbers once standardised.
    x, treated = np.column_stack([rng.normal(size=200), ROWS % 2]), rng.random(200) < 0.5
    outcome = x[:, 0] + 3 * treated * x[:, 1] + rng.normal(0, 0.5, 200)
    return Audience.from_arrays(x), Labels(ROWS, treated, np.full(200, 0.5), outcome, np.ones(200, int))


def test_bart_predicts_from_the_forests_it_sampled(world, monkeypatch, capfd):
    import pymc

    traces, sample = [], pymc.sample
    monkeypatch.setattr(pymc, "sample", lambda *args, **options: traces.append(sample(*args, **options)))
    monkeypatch.setattr(multiprocessing.Process, "start", None)  # a pool's worker may start no process
    capfd.readouterr()
    audience, labels = world
    without, offered = fit_model("bart", audience, labels, 0, {"trees": 10, "tune": 30, "draws": 6}).draws(ROWS[::-1])
    assert capfd.readouterr() == ("", "")
    sampled = {name: traces[0][name][4::5].T[::-1] * labels.outcome.std() for name in ("baseline", "effect")}
    np.testing.assert_allclose(offered - without, sampled["effect"], atol=1e-4)
    np.testing.assert_allclose((offered + without) / 2 - labels.outcome.mean(), sampled["baseline"], atol=1e-4)


def test_bart_repeats_itself_on_whole_numbers(world):
    options = {"trees": 5, "tune": 10, "draws": 2}
    first, again, other = (fit_model("bart", *world, seed, options).predict(ROWS)[1] for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


def test_cevae_scores_as_pyro_does(world, monkeypatch):
    import torch

    from engine.models.neural import cevae

    models, fit = [], cevae.CEVAE.fit
    monkeypatch.setattr(cevae.CEVAE, "fit", lambda self, *data, **how: models.append(self) or fit(self, *data, **how))
    audience, labels = world
    ours = fit_model("cevae", audience, labels, 0, {"samples": 1000}).predict(ROWS[:40])[1]
    x = torch.tensor(np.tile(audience.x[:40], 3), dtype=torch.float)
    theirs = models[0].ite(x, num_samples=1000).numpy() * labels.outcome.std()
    assert np.abs(ours - theirs).mean() < 0.2 * theirs.std()


@pytest.mark.parametrize("model", ["t-learner", "uplift-tree", "cevae"])
def test_a_missing_extra_says_how_to_install_it(world, monkeypatch, model):
    for name in "engine.models.baselines", "engine.models.neural.cevae":
        monkeypatch.delitem(sys.modules, name, raising=False)
    for name in "causalml.inference", "pyro.contrib.cevae":
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=r"liftplan\[baselines\]"):
        fit_model(model, *world, 0)


@pytest.mark.parametrize("own", RIVALS)
def test_no_model_loads_both_torch_and_xgboost(own):
    """Those that claim neither are loaded in both runs."""
    models = [model for model in MODELS if library(model) in (own, None)]
    code = f"import sys; from engine.models import MODELS; [MODELS[m].load() for m in {models}]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert RIVALS.keys() & loaded == {own}


def test_a_model_whose_library_has_not_arrived_says_so(world, monkeypatch):
    monkeypatch.delitem(sys.modules, "engine.models.bart", raising=False)
    monkeypatch.setitem(sys.modules, "pymc", None)
    with pytest.raises(InputError, match="BART needs pymc.*make setup"):
        fit_model("bart", *world, 0)
