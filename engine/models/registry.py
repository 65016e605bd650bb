"""Named methods whose code, and heavy libraries, load only when they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

from engine.errors import InputError


@dataclass(frozen=True)
class Method:
    target: str  # "module:function"
    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    version: int = 1  # raise it when results change, so that cached ones are not served

    def load(self, options: Mapping[str, Any] | None = None) -> Callable[..., Any]:
        module, name = self.target.split(":")
        try:
            function = getattr(import_module(module), name)
        except ImportError as error:
            raise InputError(
                f"{self.label} needs {error.name or 'a library'}, which is not installed yet. Choose another method, "
                "or try again once it is: `make run` fetches it in the background, and `make setup` at once."
            ) from error
        try:
            signature(function).bind_partial(**(options or {}))
        except TypeError as error:
            raise InputError(f"{self.label} {error}.") from error
        return partial(function, **{**self.options, **(options or {})})


M = TypeVar("M", bound=Method)


def look_up(methods: Mapping[str, M], name: str, kind: str) -> M:
    if name not in methods:
        raise InputError(f"There is no {kind} called '{name}'. Choose one of: {', '.join(methods)}.")
    return methods[name]
