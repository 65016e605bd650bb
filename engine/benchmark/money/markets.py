"""The markets by name. Liftplan is tuned on some; the others are kept apart, and are the ones to report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.benchmark.catalogue import HILLSTROM, STARBUCKS, absent
from engine.benchmark.downloads import Files
from engine.benchmark.money.market import CUSTOMERS, Market
from engine.errors import InputError
from engine.models.registry import Method, look_up

JOURNEY = Files("completejourney", ("transactions.parquet", "products.parquet"))
MEN = "Mens E-Mail"


@dataclass(frozen=True)
class Recipe(Method):
    apart: bool = False
    files: Files | None = None  # None: generated
    pays: bool = True  # whether any offer pays for anyone


def _shop(name: str, label: str, apart: bool = False, pays: bool = True) -> Recipe:
    return Recipe(f"engine.benchmark.money.shops:{name}", label, apart=apart, pays=pays)


def _real(name: str, label: str, files: Files, apart: bool = False, **options: Any) -> Recipe:
    return Recipe(f"engine.benchmark.money.real:{name}", label, options, apart=apart, files=files)


MARKETS = {
    "hillstrom-men": _real("hillstrom", "Hillstrom, men's e-mail, visits", HILLSTROM, True, offer=MEN),
    "hillstrom-spend": _real(
        "hillstrom", "Hillstrom, men's e-mail, spend", HILLSTROM, True, offer=MEN, outcome="spend"
    ),
    "grocery": _real("grocery", "Complete Journey, real spend", JOURNEY, True),
    "win-back": _shop("win_back", "Shop, win-back", True),
    "fashion": _shop("fashion", "Shop, very skewed revenue", True),
    "three-offers": _shop("three_offers", "Shop, three offers", True),
    "nothing": _shop("nothing", "Shop, a win-back that does nothing", True, pays=False),
    "hillstrom-women": _real("hillstrom", "Hillstrom, women's e-mail, visits", HILLSTROM, offer="Womens E-Mail"),
    "starbucks": _real("starbucks", "Starbucks", STARBUCKS),
    "voucher": _shop("voucher", "Shop, voucher"),
    "rare": _shop("rare", "Shop, rare orders"),
    "discount": _shop("discount", "Shop, discount on skewed revenue"),
    "two-offers": _shop("two_offers", "Shop, two offers"),
    "no-effect": _shop("no_effect", "Shop, a voucher that does nothing", pays=False),
}
APART = [name for name, recipe in MARKETS.items() if recipe.apart]


def load(name: str, customers: int = CUSTOMERS, downloads: Path | None = None) -> Market:
    """A market is the same for every seed: seeds vary who is drawn and what they do."""
    recipe = look_up(MARKETS, name, "market")
    if recipe.files is None:
        return recipe.load()(customers=customers)
    if (folder := recipe.files.find(downloads)) is None:
        raise InputError(absent(recipe.files))
    return recipe.load()(folder, customers=customers)
