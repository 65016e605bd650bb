import numpy as np
import pandas as pd
import pytest

from engine.store.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTPLAN_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def retailhero_files(data_folder):
    """Made-up files in RetailHero's layout, with its faults: impossible ages, blank and early redeem dates."""
    rng, folder = np.random.default_rng(0), data_folder / "retailhero" / "data"
    folder.mkdir(parents=True)
    ids = np.array([f"{number:010x}" for number in range(900)])
    issued = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(10**7, size=900), unit="s")
    redeemed = pd.Series(issued + pd.to_timedelta(rng.integers(-(10**6), 3 * 10**7, 900), unit="s"))
    clients = {
        "client_id": ids,
        "first_issue_date": issued,
        "first_redeem_date": redeemed.mask(rng.random(900) < 0.1),
        "age": np.r_[-7491, 1901, 16, 17, rng.integers(10, 80, 896)],
        "gender": rng.choice(list("UFM"), 900),
    }
    train = {"client_id": rng.permutation(ids)[:700], "treatment_flg": rng.integers(2, size=700)}
    baskets = pd.DataFrame(
        {
            "client_id": rng.choice(ids, 3000),
            "transaction_id": [f"t{number:09x}" for number in range(3000)],
            "transaction_datetime": pd.Timestamp("2018-01-01")
            + pd.to_timedelta(rng.integers(400, size=3000), unit="D"),
            "regular_points_received": 1.5,
            "purchase_sum": rng.integers(50, 2000, 3000).astype(float),
            "store_id": "54a4a11a29",
        }
    )
    lines = baskets.sample(9000, replace=True, random_state=0)
    lines = lines.assign(product_id=[f"{number:010x}" for number in rng.integers(60, size=9000)], trn_sum_from_red=None)
    pd.DataFrame(clients).to_csv(folder / "clients.csv", index=False)
    pd.DataFrame(train).assign(target=rng.integers(2, size=700)).to_csv(folder / "uplift_train.csv", index=False)
    lines.to_csv(folder / "purchases.csv", index=False, date_format="%Y-%m-%d %H:%M:%S")
    return folder
