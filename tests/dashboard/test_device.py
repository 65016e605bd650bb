import pytest
import torch

from engine.models.neural import device


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that cannot use CUDA")
@pytest.mark.parametrize("model, said", [("umgnet", "cannot run on it"), ("cevae", "The model trains on the CPU")])
def test_the_plan_page_says_where_the_model_really_trains(show, campaign, monkeypatch, model, said):
    campaign.configure(model=model)
    device.default_device.cache_clear()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert any(said in caption.value for caption in show("plan").caption)
