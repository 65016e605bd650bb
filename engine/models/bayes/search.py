"""Which of the countless terms deserve an exact look: those that fit the residuals, and variants of those in use.

Products are grown like a tree: a parent of up to two factors is multiplied by a child, which is one coarse factor.
"""

from typing import NamedTuple

import numpy as np

from engine.models.bayes import shapes
from engine.models.bayes.shapes import COUNT
from engine.models.bayes.terms import Dictionary, distinct

EXTENDED = 12  # terms in use whose factors serve as parents
STEP_BONUS = 3  # log odds; a step's main effect understates it as a parent
PAIRS = 8  # the best new pairs, which are tried with a third factor
SINGLES, VARIANTS = 50, 120  # candidates of each kind
OVERSAMPLING = 12  # times as many are ranked before a varied few are kept
VARIANTS_A_FACTOR = 20
RESHAPE, STRAIGHTEN, DROP, CHANGE_ROLE, EXTEND = range(5)
MUTATION_CHANCES = [0.6, 0.08, 0.07, 0.17, 0.08]


class Breadth(NamedTuple):
    """How widely a sweep looks."""

    columns: int  # scanned in every shape at once
    new_parents: int  # the most promising children, and as many at random, since an interaction may show nothing alone
    products: int  # candidates
    triples: int


NARROW, BROAD = Breadth(14, 16, 50, 12), Breadth(40, 24, 100, 40)


def shortlist(
    dictionary: Dictionary,
    active: np.ndarray,
    values: np.ndarray,
    arms: list[slice],
    gradient: np.ndarray,
    curvature: np.ndarray,
    rng: np.random.Generator,
    breadth: Breadth = NARROW,
) -> np.ndarray:
    """The `active` terms, then candidates. `gradient` and `curvature` are of each customer's log-likelihood."""
    parents = _parents(active, rng)
    parent_values = dictionary.products(parents, values)
    scan = Scan(dictionary, active, values, arms, gradient, curvature, parent_values, breadth.columns, rng)
    odds = scan.log_odds(parents, parent_values)
    singles = scan.best(odds[:, :1] + rng.gumbel(size=odds[:, :1].shape), parents[:1], SINGLES)

    promoted = scan.promising(odds[:, 0], breadth.new_parents, rng)
    new_parents = np.column_stack([scan.children[promoted], 0 * promoted])
    odds = np.hstack([odds[:, 1:], scan.log_odds(new_parents, scan.child_values[promoted])])
    products = scan.best(odds, np.vstack([parents[1:], new_parents]), breadth.products)

    pairs = products[products[:, 3] == 0, 1:3][:PAIRS]
    triples = scan.best(scan.log_odds(pairs, dictionary.products(pairs, values)), pairs, breadth.triples)
    variants = _variants(dictionary, active if len(active) else singles[:3], rng)
    return distinct(np.vstack([active, singles, products, triples, variants]))


class Scan:
    """Score tests of parents times children, on the columns that show most promise with the first parents."""

    def __init__(
        self,
        dictionary: Dictionary,
        active: np.ndarray,
        values: np.ndarray,
        arms: list[slice],
        gradient: np.ndarray,
        curvature: np.ndarray,
        parent_values: np.ndarray,
        columns: int,
        rng: np.random.Generator,
    ) -> None:
        self.dictionary, self.arms = dictionary, arms
        self.gradient, self.curvature = gradient.astype(np.float32), curvature.astype(np.float32)
        self.column_odds = np.log(dictionary.column_chance(active))
        self.children = dictionary.coarse(self._columns(values, parent_values, columns, rng))
        self.child_values = dictionary.products(self.children[:, None], values)
        self.child_odds = dictionary.log_chance(self.children) + self.column_odds[self.children // COUNT]

    def log_odds(self, parents: np.ndarray, parent_values: np.ndarray) -> np.ndarray:
        """Roles x parents x children: rough log posterior odds of each product."""
        dictionary = self.dictionary
        prior = (dictionary.log_chance(parents) + (parents > 0) * self.column_odds[parents // COUNT]).sum(1)
        prior += np.log(dictionary.depth_prior[1 + np.count_nonzero(parents, axis=1)])
        prior = (np.log(dictionary.role_prior)[:, None, None] + prior[:, None] + self.child_odds).astype(np.float32)
        return prior + self._gains(parent_values, self.child_values)

    def best(self, odds: np.ndarray, parents: np.ndarray, count: int) -> np.ndarray:
        """`count` terms with high odds, on varied columns."""
        ranked = OVERSAMPLING * count
        top = np.argsort(-odds.ravel()) if odds.size <= ranked else np.argpartition(-odds.ravel(), ranked)
        role, parent, child = np.unravel_index(top[:ranked], odds.shape)
        columns = self.children[child] // COUNT * len(self.column_odds) + parents[parent, 0] // COUNT
        kept = _varied(odds[role, parent, child], columns, count)
        return np.column_stack([role[kept], self.children[child[kept]], parents[parent[kept]]])

    def promising(self, odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """The children to try as parents, given their `odds` alone in each role: good ones, random ones and lines."""
        column, shape = np.divmod(self.children, COUNT)
        promise = odds.max(0) + rng.gumbel(size=len(shape))
        promise -= STEP_BONUS * (shapes.FAMILY[shape] != shapes.STEP)
        untested = np.r_[rng.integers(len(shape), size=count), np.flatnonzero(shape == shapes.STRAIGHT)]
        return np.union1d(_varied(promise, column, count), untested)

    def _columns(
        self, values: np.ndarray, parent_values: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A sample of the columns, in proportion to their odds as a line or a square."""
        if len(values) <= count:
            return np.arange(len(values))
        gains = np.maximum(*(self._gains(parent_values, x).max(0) for x in (values, np.minimum(values**2, 4))))
        gains[1:] -= np.log(len(parent_values))
        return np.argsort(-gains.max(0) - self.column_odds - rng.gumbel(size=len(values)))[:count]

    def _gains(self, parents: np.ndarray, children: np.ndarray) -> np.ndarray:
        """Roles x parents x children: the rise in log-likelihood, score² / (2 information), with all else fixed."""
        sums, roles = [], self.dictionary.roles
        for arm in self.arms:
            child, parent = children[:, arm], parents[:, arm]
            gradient, curvature = parent * self.gradient[arm], parent**2 * self.curvature[arm]
            total = curvature.sum(1, keepdims=True) + 1e-9
            mean = curvature @ child.T / total
            score = gradient @ child.T - mean * gradient.sum(1, keepdims=True)
            sums.append([score, np.maximum(curvature @ (child * child).T - mean**2 * total, 0) + 1e-4 * total])
        scores, information = np.array(sums).swapaxes(0, 1)
        return 0.5 * np.tensordot(roles, scores, 1) ** 2 / (np.tensordot(roles**2, information, 1) + 1)


def _parents(active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Parents x two factors: the empty product first, then some terms in use and each of their factors."""
    factors = active[rng.permutation(len(active))[:EXTENDED], 1:]
    alone = np.column_stack([factors.ravel(), 0 * factors.ravel()])
    return np.unique(np.vstack([np.zeros((1, 2), int), factors[factors[:, 2] == 0, :2], alone]), axis=0)


def _varied(odds: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The best, but each further one from the same group counts for less, so one strong signal cannot fill the list."""
    order = np.lexsort((-odds, group))
    place = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    overall = np.argsort(np.argsort(-odds[order]))
    return order[np.argsort(np.log1p(overall) + place)[:count]]


def _variants(dictionary: Dictionary, active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Active terms in another role, with one factor reshaped, made straight or dropped, or with one added."""
    term, place = np.nonzero(active[:, 1:])
    picked = rng.integers(len(term), size=min(VARIANTS, VARIANTS_A_FACTOR * len(term)))
    altered, place, rows = active[term[picked]], place[picked] + 1, np.arange(len(picked))
    column, shape = np.divmod(altered[rows, place], COUNT)
    mutation = rng.choice(len(MUTATION_CHANCES), len(rows), p=MUTATION_CHANCES)
    factors = {
        RESHAPE: dictionary.factor(column, shapes.neighbour(shape, rng)),
        STRAIGHTEN: dictionary.factor(column, np.full(len(rows), shapes.STRAIGHT)),
        DROP: 0 * rows,
    }
    altered[rows, place] = np.select([mutation == kind for kind in factors], [*factors.values()], altered[rows, place])
    altered[mutation == CHANGE_ROLE, 0] = rng.integers(len(dictionary.roles), size=np.sum(mutation == CHANGE_ROLE))
    altered[mutation == EXTEND, 3] = rng.permutation(active[term[picked], place])[mutation == EXTEND]
    return altered
