"""The data sets by name, and which of them a workspace has at hand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from engine.benchmark import own, simulations
from engine.benchmark.dataset import TEST_SHARE, Dataset
from engine.benchmark.downloads import Files
from engine.benchmark.public import E_MAILS, IHDP_TEST_SHARE
from engine.errors import InputError
from engine.example import CUSTOMERS
from engine.models.registry import Method, look_up
from engine.store import cache
from engine.store.workspace import Workspace

Prepared = Dataset | Callable[[int], Dataset]  # a function of the seed, where any of it is simulated


@dataclass(frozen=True)
class Source(Method):
    customers: int = 0  # as published; `Catalogue.customers` knows better once the files have been read
    files: Files | None = None  # None: generated
    test_share: float = TEST_SHARE


IHDP_MD5 = (
    "251f0ca7ee260a4f528689aae22a436d",
    "39b6052f1ddbed2d4517dfc4ea6ed28d",
    "a6e865001dd5c682a76f89a14aaaf56c",
    "9254988038408c6be2307d82dd4ec89f",
    "5f0a347374dc70717c66598cd85b5b8f",
    "9ef09f4e6a530cb4578acafcf6bd2c00",
    "092c4dd1a75aa18f3ce7d9ed8d1ec0f8",
    "3e7187abf92c43374e37f5c4dec25acf",
    "3ff1f6ec3d1a862faa802e46d59a0046",
    "35161c5f75dac289828dc8a94fb86f5e",
)
IHDP_HOME = "https://raw.githubusercontent.com/AMLab-Amsterdam/CEVAE/master/datasets/IHDP/csv/"
IHDP_FILES = {f"ihdp_npci_{number}.csv": md5 for number, md5 in enumerate(IHDP_MD5, 1)}
IHDP = Files("ihdp", tuple(IHDP_FILES), {IHDP_HOME + name: md5 for name, md5 in IHDP_FILES.items()}, 2)
HILLSTROM = Files(
    "hillstrom",
    ("hillstrom.csv",),
    {"https://hillstorm1.s3.us-east-2.amazonaws.com/hillstorm_no_indices.csv.gz": "a68a81291f53a14f4e29002629803ba3"},
)
STARBUCKS = Files("starbucks", ("training.csv",))
RETAILHERO = Files(
    "retailhero",
    ("data/uplift_train.csv", "data/clients.csv", "data/purchases.csv"),
    {"https://storage.yandexcloud.net/datasouls-ods/materials/9c6913e5/retailhero-uplift.zip": None},
    625,
)
GROUPLENS, RATINGS = "https://files.grouplens.org/datasets/movielens/", ("movies.csv", "ratings.csv")
MOVIELENS_SMALL = Files(
    "movielens-small", RATINGS, {GROUPLENS + "ml-latest-small.zip": "31a303aabbc519bd33d025e44d6c2570"}
)
MOVIELENS = Files("movielens-25m", RATINGS, {GROUPLENS + "ml-25m.zip": "6b51fb2759a8657d3bfcbfc42b592ada"}, 262)


def _source(target: str, label: str, customers: int, files: Files | None = None, **options: object) -> Source:
    return Source(f"engine.benchmark.{target}", label, options, customers=customers, files=files)


def _simulation(name: str) -> Source:
    label = "Simulation: " + ", ".join(name.replace("_", " ").split("-")).title().replace("P10", "10 features")
    return _source("simulations:simulate", label, simulations.CUSTOMERS, name=name)


def _ihdp(number: int) -> Source:
    return replace(_source("public:ihdp", f"IHDP {number}", 747, IHDP, replication=number), test_share=IHDP_TEST_SHARE)


DATASETS = {
    "shop": _source("simulations:example_shop", "Example shop", CUSTOMERS),
    "hillstrom": _source("public:hillstrom", "Hillstrom, both e-mails", 64_000, HILLSTROM),
    "hillstrom-women": _source("public:hillstrom", "Hillstrom, women's e-mail", 42_693, HILLSTROM, offers=E_MAILS[1:]),
    "hillstrom-men": _source("public:hillstrom", "Hillstrom, men's e-mail", 42_613, HILLSTROM, offers=E_MAILS[:1]),
    "starbucks": _source("public:starbucks", "Starbucks", 84_534, STARBUCKS),
    "retailhero": _source("retailhero:retailhero", "RetailHero", 180_653, RETAILHERO, outcome="target"),
    "retailhero-rhc": _source("retailhero:retailhero", "RetailHero, RHC", 180_653, RETAILHERO, outcome="rhc"),
    "retailhero-rhp": _source("retailhero:retailhero", "RetailHero, RHP", 180_653, RETAILHERO, outcome="rhp"),
    "movielens-small": _source("movielens:movielens", "MovieLens, small", 9_269, MOVIELENS_SMALL),
    "movielens-25m": _source("movielens:movielens", "MovieLens 25M", 59_047, MOVIELENS),
    **{name: _simulation(name) for name in simulations.SIMULATIONS},
    **{f"ihdp-{n}": _ihdp(n) for n in range(1, 11)},
}


def prepare(name: str, downloads: Path | None = None) -> Prepared:
    """Read a data set's files, once for all seeds."""
    source = look_up(DATASETS, name, "data set")
    if source.files is None:
        return partial(_generate, source)
    folder = source.files.find(downloads)
    if folder is None:
        raise InputError(absent(source.files))
    try:
        return source.load()(folder)
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise InputError(
            f"The files of {source.label} are not as published. Replace them with the originals."
        ) from error


def seeded(data: Prepared, seed: int) -> Dataset:
    return data if isinstance(data, Dataset) else data(seed)


def load(name: str, seed: int = 0) -> Dataset:
    return seeded(prepare(name), seed)


def absent(files: Files) -> str:
    place = f"put {', '.join(files.names)} in the folder '{files.folder}' under LIFTPLAN_DATA."
    return f"The '{files.folder}' data is not here. " + (
        f"Download it, or {place}" if files.addresses else f"To use it, {place}"
    )


def _generate(source: Source, seed: int) -> Dataset:
    return source.load()(seed=seed)


class Catalogue:
    """The named data sets and a workspace's own experiments, as they are at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.downloads = workspace, workspace.path / "datasets"
        self.experiments = own.experiments(workspace)

    @cached_property
    def sources(self) -> dict[str, Source]:
        return DATASETS | {
            name: Source("", f"Your campaign: {now.name}", customers=own.size(now))
            for name, now in self.experiments.items()
        }

    def source(self, name: str) -> Source:
        if name.startswith(own.PREFIX) and name not in self.sources:
            raise InputError(
                f"The campaign “{name.removeprefix(own.PREFIX)}” is not here, or has fewer than "
                f"{own.MIN_RESULTS} results to compare methods on."
            )
        return look_up(self.sources, name, "data set")

    def owner(self, name: str) -> int | None:
        """The campaign that a data set comes from. Whatever is kept of it goes when that campaign does."""
        return self.experiments[name].id if name in self.experiments else None

    def customers(self, name: str) -> int:
        return cache.get(self.workspace, self._size_key(name)) or self.source(name).customers

    def missing(self, names: list[str]) -> list[Files]:
        needed = {files.folder: files for name in names if (files := self.source(name).files)}
        return [files for files in needed.values() if not files.find(self.downloads)]

    def fingerprint(self, name: str) -> list[object]:
        """Changes when the data does, without reading it."""
        if name in self.experiments:
            return own.fingerprint(self.experiments[name])
        source = self.source(name)
        folder = source.files and source.files.find(self.downloads)
        states = [(folder / file).stat() for file in source.files.names] if source.files and folder else []
        return [source.version, *((state.st_size, state.st_mtime_ns) for state in states)]

    def prepare(self, name: str) -> Prepared:
        data = own.experiment(self.experiments[name]) if name in self.experiments else prepare(name, self.downloads)
        if isinstance(data, Dataset) or self.source(name).files:
            cache.put(self.workspace, self._size_key(name), len(seeded(data, 0)), self.owner(name))
        return data

    def _size_key(self, name: str) -> str:
        return cache.key("customers", name, self.fingerprint(name))
