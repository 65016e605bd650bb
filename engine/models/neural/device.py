"""Where the networks run: on CUDA when there is a device that works, and otherwise on the CPU."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from engine.errors import InputError

UNUSABLE = "A graphics card was found, but PyTorch cannot run on it, so the model trains on the CPU."


@cache
def default_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # torch also reports a card that its build has no code for, or whose driver is too old. Only work shows it.
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError):
        logging.getLogger(__name__).warning(UNUSABLE)
        return torch.device("cpu")
    return torch.device("cuda")


def device_name() -> str:
    return torch.cuda.get_device_name() if default_device().type == "cuda" else "CPU"


def training_place() -> str:
    if default_device().type == "cpu" and torch.cuda.is_available():
        return UNUSABLE
    return f"The model trains on the {device_name()}."


@contextmanager
def device_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The graphics card ran out of memory. Close other programs that use it, choose a smaller model, "
            "or start Liftplan with CUDA_VISIBLE_DEVICES=-1 to use the processor instead."
        ) from error
