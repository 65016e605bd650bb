"""Ready-made benchmarks: a quick look, and each table of the two papers."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.benchmark.grid import Grid
from engine.benchmark.methods import PEERS
from engine.benchmark.simulations import SIMULATIONS
from engine.models import MODELS


@dataclass(frozen=True)
class Preset:
    label: str
    about: str
    grids: Sequence[Grid]


RHC, RHP = "retailhero-rhc", "retailhero-rhp"
LEARNERS = ("s-learner", "t-learner", "x-learner", "r-learner", "dr-learner")
BASELINES = (*LEARNERS, "uplift-tree", "cfr", "cevae", "dragonnet", "netdeconf")
SHARES = (0.05, 0.2)
QUICK = "quick"


def _folds(data: Sequence[str], models: Sequence[str], paper: bool = True) -> Grid:
    return Grid(data, models, budgets=SHARES, protocol="folds", paper=paper)


def _against_peers(data: Sequence[str], budgets: Sequence[int]) -> Grid:
    """The default as a live campaign runs it."""
    return Grid(data, ["bayes", *PEERS], ["optimal"], budgets, audit_share=None)


def _active(data: Sequence[str], strategies: Sequence[str] = ("umgnet",)) -> Grid:
    return Grid(data, ["umgnet"], strategies, SHARES, rounds=5, paper=True)


def _emcm(data: Sequence[str]) -> Grid:
    strategies = ("emcm", "uncertainty", "type-s", "random")
    return Grid(data, ["bart"], strategies, (225, 250, 300), 10, "one-shot", first_wave=200, paper=True)


PRESETS = {
    QUICK: Preset(
        "Quick look",
        "Does choosing whom to test beat testing at random? Two small simulations, where the truth is known.",
        [
            Grid(
                ["linear-square", "lu-lu"],
                ["bayes"],
                ["optimal", "random"],
                (100, 200, 400),
                4,
                rounds=2,
                audit_share=None,
            )
        ],
    ),
    "peers": Preset(
        "The default against the strongest peers",
        "Ridge, tuned boosting and two causal forests, on a shop with known effects, IHDP and two real trials.",
        [
            _against_peers(["shop", "hillstrom", "starbucks"], (1000, 4000)),
            _against_peers(["ihdp-1", "ihdp-2"], (200, 400)),
        ],
    ),
    "hillstrom": Preset(
        "Every model on a real e-mail trial",
        "Each model and peer learns from 5% or 20% of Hillstrom's customers and ranks the rest.",
        [_folds(["hillstrom-women"], [*MODELS, *PEERS], paper=False)],
    ),
    "hillstrom-offers": Preset(
        "Two offers on a real e-mail trial",
        "Who should get the men's e-mail and who the women's? The default and the peers, on Hillstrom's three groups.",
        [_folds(["hillstrom"], ["bayes", *PEERS], paper=False)],
    ),
    "umgnet-rhc": Preset(
        "UMGNet, Table 2: change in basket value",
        "UMGNet and ten baselines on RetailHero's RHC outcome.",
        [_folds([RHC], ["umgnet", *BASELINES]), _active([RHC])],
    ),
    "umgnet-rhp": Preset(
        "UMGNet, Table 3: basket value",
        "UMGNet and ten baselines on RetailHero's RHP outcome.",
        [_folds([RHP], ["umgnet", *BASELINES]), _active([RHP])],
    ),
    "umgnet-movielens": Preset(
        "UMGNet, Figure 2: MovieLens",
        "UMGNet and the baselines on MovieLens 25M, with simulated outcomes.",
        [_folds(["movielens-25m"], ["umgnet", *BASELINES])],
    ),
    "umgnet-graph": Preset(
        "UMGNet, Table 4: does the graph help?",
        "UMGNet-DR against Dragonnet, its counterpart without purchases.",
        [_folds([RHC, RHP], ["umgnet-dr", "dragonnet"])],
    ),
    "umgnet-layers": Preset(
        "UMGNet, Table 5: which graph layer?",
        "SAGE, NGCF and LGC on RetailHero.",
        [_folds([RHC, RHP], ["umgnet", "umgnet-ngcf", "umgnet-lgc"])],
    ),
    "umgnet-policies": Preset(
        "UMGNet, Table 6: does active learning help?",
        "Five rounds replayed on RetailHero: greedy, epsilon-greedy and random batches.",
        [_active([RHC, RHP], ["umgnet", "epsilon-greedy", "random"])],
    ),
    "emcm-simulations": Preset(
        "B-EMCMITE, panel A: nine simulations",
        "After 200 random customers, how many more does each strategy need to match random sampling?",
        [_emcm(list(SIMULATIONS))],
    ),
    "emcm-ihdp": Preset(
        "B-EMCMITE, panel B: IHDP",
        "The same question on IHDP's ten response surfaces.",
        [_emcm([f"ihdp-{number}" for number in range(1, 11)])],
    ),
}
