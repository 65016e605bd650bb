import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign

CUSTOMERS = pd.DataFrame({"id": [f"c{n}" for n in range(400)], "age": np.arange(400) % 50})


@pytest.fixture
def start(tmp_path):
    """A campaign whose first round of 200 went out on 1 March, with a window of 14 days."""

    def start(name="spring", customers=CUSTOMERS, **design):
        audience = Audience.from_frames(customers, "id")
        campaign = Campaign.create(
            tmp_path, name, audience, **{"strategy": "random", "budget": 400, "rounds": 2} | design
        )
        campaign.mark_sent(campaign.commit(), "2026-03-01")
        return campaign

    return start


@pytest.fixture
def sent(start):
    return start()


@pytest.fixture
def write(tmp_path):
    def write(frame, name="file.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


@pytest.fixture
def orders():
    """Twelve a day from February to April."""
    rng, count = np.random.default_rng(0), 12 * 89
    minutes = np.arange(count) * 120 + rng.integers(120, size=count)
    return pd.DataFrame(
        {
            "order_id": 1000 + np.arange(count),
            "customer_id": rng.choice(CUSTOMERS["id"], count),
            "date": pd.Timestamp("2026-02-01") + pd.to_timedelta(minutes, "min"),
            "total": rng.integers(500, 9000, count) / 100,
        }
    )
