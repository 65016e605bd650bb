"""Where the networks run: on CUDA when there is such a device, and otherwise on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from engine.errors import InputError


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name() -> str:
    return torch.cuda.get_device_name() if default_device().type == "cuda" else "CPU"


@contextmanager
def device_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The graphics card ran out of memory. Close other programs that use it, choose a smaller model, "
            "or start Liftplan with CUDA_VISIBLE_DEVICES=-1 to use the processor instead."
        ) from error
