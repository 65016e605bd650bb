import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def require(present, reason):
    """Skip without a prerequisite, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("LIFTPLAN_DATA", "")
    require(folder and Path(folder).is_dir(), "set LIFTPLAN_DATA to the folder of public data sets")
    return Path(folder)
