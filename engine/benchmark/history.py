"""The comparisons that a workspace's users have put together. Their results are in the cache."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from engine.benchmark.grid import Grid
from engine.benchmark.own import PREFIX
from engine.store import campaigns
from engine.store.files import save_file
from engine.store.workspace import Workspace

FOLDER = "comparisons"


@dataclass(frozen=True)
class Comparison:
    id: str  # follows from the choices, so the same ones are kept once
    time: float
    grid: Grid


def keep(workspace: Workspace, grid: Grid) -> str:
    """Campaigns are kept by number, so that a deleted one leaves no name, and a new one is not taken for it."""
    numbers = {PREFIX + name: number for name, number in campaigns.names(workspace).items()}
    text = json.dumps(asdict(grid) | {"data": [numbers.get(name, name) for name in grid.data]})
    return Path(save_file(workspace.path / FOLDER, lambda file: file.write(text.encode()), ".json")).stem


def comparisons(workspace: Workspace) -> dict[str, Comparison]:
    """By id, newest first, less the campaigns that have been deleted since."""
    names = {number: PREFIX + name for name, number in campaigns.names(workspace).items()}
    found = []
    for path in (workspace.path / FOLDER).glob("*.json"):
        try:
            grid, kept = Grid(**json.loads(path.read_text())), path.stat().st_mtime
        except (OSError, ValueError, TypeError):  # removed just now, or damaged: the others still open
            continue
        named = (one if isinstance(one, str) else names.get(one) for one in grid.data)
        if data := [name for name in named if name]:
            found.append(Comparison(path.stem, kept, replace(grid, data=data)))
    return {one.id: one for one in sorted(found, key=lambda one: -one.time)}


def remove(workspace: Workspace, id: str) -> None:
    if id in comparisons(workspace):
        (workspace.path / FOLDER / f"{id}.json").unlink(missing_ok=True)
