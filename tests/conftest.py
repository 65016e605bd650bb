import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from engine.example import generate_shop
from tests.support import require

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("LIFTPLAN_DATA", "")
    require(folder and Path(folder).is_dir(), "set LIFTPLAN_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def shop():
    return generate_shop(1500)


@pytest.fixture
def campaign(tmp_path, shop):
    """The small shop, with nothing sent yet, in the workspace `tmp_path / "workspace"`."""
    from engine import Campaign

    return Campaign.create(tmp_path / "workspace", "spring", shop.audience, budget=600, rounds=3)


@pytest.fixture
def respond(shop):
    """What the shop's customers in a batch do."""

    def results(batch):
        rows = shop.audience.ids.get_indexer(batch["customer_id"])
        outcome = shop.outcomes(rows, np.asarray(batch["treated"]))
        return pd.DataFrame({"customer_id": batch["customer_id"].to_numpy(), "outcome": outcome})

    return results
