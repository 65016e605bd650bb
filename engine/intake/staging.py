"""Files that pass between a page and a worker. They stay in the campaign's folder for a day."""

from pathlib import Path

import pandas as pd

from engine.campaign import Campaign, snapshot_of
from engine.store.files import find_file, save_file


def stage(campaign: Campaign, data: bytes | memoryview) -> str:
    """Gives the token for `staged`."""
    return save_file(snapshot_of(campaign).folder, lambda file: file.write(data), ".upload")


def staged(campaign: Campaign, token: str) -> Path:
    return find_file(snapshot_of(campaign).folder, token)


def left_out_rows(campaign: Campaign, token: str) -> pd.DataFrame:
    """The rows that reading a file left out, by the token in its report."""
    return pd.read_parquet(staged(campaign, token))
