import gc
import weakref

import numpy as np
import pytest
import torch
from scipy import sparse

from benchmarks.plain import PlainEncoder
from engine import progress
from engine.data.audience import Audience
from engine.errors import InputError
from engine.example import generate_shop
from engine.models import MODELS, NEURAL, fit_model
from engine.models.base import Labels
from engine.models.neural import heads, training
from engine.models.neural.device import UNUSABLE, default_device, training_place
from engine.models.neural.encoders import ENCODERS
from engine.models.neural.graph import graph_of
from engine.models.neural.network import Network, Targets

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def labelled(outcome_of, count, seed=0):
    rng, rows = np.random.default_rng(seed), np.arange(count)
    treated = rng.random(count) < 0.5
    outcome = outcome_of(rows, treated) + rng.normal(size=count)
    return Labels(rows, treated, np.full(count, 0.5), outcome, np.ones(count, int))


@pytest.fixture(scope="module")
def audience():
    return generate_shop(300, purchases_each=4).audience


@pytest.fixture
def labels(audience):
    return labelled(lambda rows, treated: treated * audience.x[rows, 0], 200)


def network_for(audience, encoder="sage", paper=False, penalty=None, device=CPU):
    graph = graph_of(audience, ENCODERS[encoder].weighting, paper, device)
    return Network(ENCODERS[encoder](graph), False, penalty, 0)


def targets_for(network, labels):
    return Targets(*map(network.encoder.graph.tensor, (labels.treated, labels.outcome, np.ones(len(labels)))))


def encode(network, rows):
    return network.encoder(network.encoder.graph.batch(rows), network.encoder.products())


def outputs_and_gradients(network, encoded, labels):
    outputs = network.heads(encoded)
    return outputs, *torch.autograd.grad(network.error(outputs, targets_for(network, labels)), network.parameters())


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("encoder", ["sage", "ngcf", "lgc", "gcn"])
def test_fast_encoders_equal_the_full_graph_forms(audience, labels, encoder, paper):
    network, labels = network_for(audience, encoder, paper), labels[np.arange(199, 0, -3)]
    fast = outputs_and_gradients(network, encode(network, labels.rows), labels)
    plain = outputs_and_gradients(network, PlainEncoder(network.encoder, audience.graph)()[labels.rows], labels)
    assert all(values.abs().max() > 1e-6 for values in plain)
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-7)


def test_a_sample_of_shoppers_tells_best_sellers_what_everyone_would(monkeypatch):
    audience = generate_shop(4000).audience
    monkeypatch.setattr("engine.models.neural.graph.SHOPPERS", 2000)
    graphs = [graph_of(audience, "both", paper, CPU) for paper in (False, True)]
    assert [len(graph.shoppers.x) for graph in graphs] == [2000, np.count_nonzero(audience.degree)]
    sampled, whole = (graph.sold @ torch.ones(len(graph.shoppers.x), 1) for graph in graphs)
    best = np.argsort(-graphs[0].buyers)[:10].tolist()
    assert (sampled[best] / whole[best]).mean().item() == pytest.approx(1, abs=0.05)


def test_dropout_keeps_three_fifths_and_the_mean():
    mask = heads.dropout_mask(4000, 64, torch.Generator().manual_seed(0))
    assert (mask > 0).float().mean(0).numpy() == pytest.approx(0.6, abs=0.03)
    assert mask.mean().item() == pytest.approx(1, abs=0.01)


def test_the_papers_network_has_two_shared_layers_with_dropout_after_each(audience):
    network = network_for(audience, paper=True)
    own, hidden = network.heads, encode(network, np.arange(9))
    masks = own.masks(9, torch.Generator().manual_seed(0))
    found = own(hidden, masks)
    assert [tuple(layer.weight.shape) for layer in own.shared] == [(64, 128), (64, 64)]
    for layer, mask in zip([*own.shared, own.hidden], [masks[2], masks[0], masks[1]], strict=True):
        hidden = layer(hidden).relu() * mask
    arms = [
        part @ own.output.weight[arm].chunk(2)[arm] + own.output.bias[arm]
        for arm, part in enumerate(hidden.chunk(2, 1))
    ]
    torch.testing.assert_close(found, torch.stack(arms, 1))
    assert not network_for(audience).heads.shared and not network_for(audience, "gcn", paper=True).heads.shared


@pytest.mark.parametrize("paper", [True, False])
def test_a_mask_folded_into_the_weights_equals_one_on_each_row(audience, paper):
    network = network_for(audience, paper=paper)
    encoded, masks = encode(network, np.arange(9)), network.heads.masks(1, torch.Generator().manual_seed(0))
    torch.testing.assert_close(network.heads(encoded, masks), network.heads(encoded, [m.repeat(9, 1) for m in masks]))


def test_early_stopping_keeps_the_best_weights(audience, labels, monkeypatch):
    network, seen = network_for(audience, paper=True), []
    trainer = training.Trainer(network, labels, labels.rows % 5 == 0, 0)
    epoch = trainer.epoch

    def held_out_error():
        return network.error(network.heads(encode(network, labels.rows[::5])), trainer.checked).item()

    monkeypatch.setattr(trainer, "epoch", lambda: seen.append(held_out_error()) or epoch())
    trainer.run(epochs=2000, patience=10)
    assert len(seen) == np.argmin(seen) + 11
    assert held_out_error() == min(seen) < seen[0]


def test_the_balance_penalty_is_the_squared_gap_between_the_arms(audience, labels):
    losses = []
    for penalty in None, "balance":
        network = network_for(audience, "dense", penalty=penalty)
        encoded = encode(network, labels.rows)
        losses.append(network.loss(encoded, targets_for(network, labels), torch.Generator().manual_seed(0)).item())
    unit = (encoded / encoded.norm(dim=1, keepdim=True)).detach().numpy()
    gap = unit[labels.treated].mean(0) - unit[~labels.treated].mean(0)
    assert losses[1] - losses[0] == pytest.approx(gap @ gap, rel=1e-3)


@pytest.mark.parametrize("encoder, penalty", [("sage", "treatment"), ("dense", "targeted")])
def test_the_treatment_head_learns_who_got_the_offer(audience, labels, encoder, penalty):
    labels.treated[:] = audience.x[labels.rows, 0] > 0
    network = network_for(audience, encoder, True, penalty)
    trainer = training.Trainer(network, labels, labels.rows % 5 == 0, 0)
    for _ in range(40):
        trainer.epoch()
    assert ((network.treatment(encode(network, labels.rows))[:, 0] > 0).numpy() == labels.treated).mean() > 0.9


def test_umgnet_finds_an_effect_that_shows_only_in_purchases():
    rng, customers = np.random.default_rng(0), 2000
    aisle, buyer = rng.integers(8, size=customers), np.repeat(np.arange(customers), 10)
    bought = np.where(rng.random(len(buyer)) < 0.7, aisle[buyer], rng.integers(8, size=len(buyer)))
    graph = sparse.csr_array((np.ones(len(buyer)), (buyer, 8 * rng.integers(150, size=len(buyer)) + bought))) > 0
    audience, effect = Audience.from_arrays(rng.normal(size=(customers, 4)), graph), 2.0 * (aisle < 2)
    labels = labelled(lambda rows, treated: audience.x[rows, 0] + treated * effect[rows], 500)
    uplift = fit_model("umgnet", audience, labels, 0).predict(np.arange(500, customers))[1]
    assert np.corrcoef(uplift, effect[500:])[0, 1] > 0.7


def test_folds_share_a_graph_that_goes_with_its_audience(labels):
    audience = generate_shop(200).audience
    graph = weakref.ref(graph_of(audience, "mean", False, training.default_device()))
    fitted = fit_model("umgnet", audience, labels, 0, {"epochs": 1})
    assert graph() is graph_of(audience, "mean", False, training.default_device())
    del audience
    gc.collect()
    assert np.isfinite(fitted.predict(labels.rows)).all()
    del fitted
    gc.collect()
    assert graph() is None


@pytest.mark.parametrize(
    "model, options",
    [("umgnet", {"epochs": 20}), ("cevae", {"epochs": 5, "hidden": 8}), ("bart", {"trees": 2, "tune": 5, "draws": 2})],
)
def test_slow_fits_report_progress_as_they_go(audience, labels, model, options):
    reports = []
    with progress.listen(lambda fraction, text: reports.append(fraction)):
        fit_model(model, audience, labels, 0, options)
    assert len(set(reports)) > 10 and (np.diff(reports) > -1e-9).all() and 0.9 < reports[-1] <= 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that cannot use CUDA")
def test_a_card_that_torch_sees_but_cannot_use_gives_way_to_the_cpu(audience, labels, monkeypatch, caplog):
    assert training_place() == "The model trains on the CPU."
    default_device.cache_clear()
    with monkeypatch.context() as seen:
        seen.setattr(torch.cuda, "is_available", lambda: True)
        assert training_place() == UNUSABLE and UNUSABLE in caplog.text
    assert np.isfinite(fit_model("umgnet", audience, labels, 0, {"epochs": 1}).predict(labels.rows)).all()


def test_running_out_of_device_memory_says_what_to_do(audience, labels, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    fitted = fit_model("umgnet", audience, labels, 0, {"epochs": 1})
    monkeypatch.setattr(heads.Heads, "forward", exhausted)
    for work in lambda: fit_model("umgnet", audience, labels, 0), lambda: fitted.draws(labels.rows):
        with pytest.raises(InputError, match="graphics card ran out of memory"):
            work()


@pytest.mark.parametrize("options", [{"epochs": 0}, {"draws": 1}, {"members": 0}, {"encoder": "x"}, {"penalty": "x"}])
def test_impossible_settings_are_refused(audience, labels, options):
    with pytest.raises(InputError):
        fit_model("umgnet", audience, labels, 0, options)


@pytest.mark.cuda
@needs_cuda
@pytest.mark.parametrize("encoder", ENCODERS)
def test_cuda_gives_the_cpus_outputs_and_gradients(audience, labels, encoder):
    networks = [network_for(audience, encoder, device=device) for device in (CPU, CUDA)]
    found = [outputs_and_gradients(network, encode(network, labels.rows), labels) for network in networks]
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-5, check_device=False)


@pytest.mark.cuda
@needs_cuda
@pytest.mark.parametrize("model", [name for name, model in MODELS.items() if model.target == NEURAL])
def test_cuda_learns_what_the_cpu_learns(audience, model, monkeypatch):
    labels, uplifts = labelled(lambda rows, treated: 4 * treated * audience.x[rows, 0], 300), []
    for device in CPU, CUDA, CUDA:
        monkeypatch.setattr(training, "default_device", lambda device=device: device)
        uplifts.append(fit_model(model, audience, labels, 0).predict(labels.rows)[1])
    assert np.corrcoef(uplifts[:2])[0, 1] > 0.95  # the devices draw different dropout masks
    np.testing.assert_allclose(*uplifts[1:], atol=1e-4)


@pytest.mark.cuda
@needs_cuda
def test_an_epoch_waits_for_the_device_once(audience, labels):
    trainer = training.Trainer(network_for(audience, device=CUDA), labels, labels.rows % 5 == 0, 0)
    trainer.epoch()
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchroniz") as waits:
            trainer.epoch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(waits) == 1
