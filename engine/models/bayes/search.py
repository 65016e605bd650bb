"""Which of the countless terms deserve an exact look: those that fit the residuals, and variants of those in use."""

import numpy as np

from engine.models.bayes import shapes
from engine.models.bayes.inputs import Batch
from engine.models.bayes.shapes import COUNT
from engine.models.bayes.terms import DEPTH_PRIOR, ROLE_PRIOR, ROLES, Dictionary, distinct

COLUMNS = 14  # scanned in every shape at once
STRANGERS = 16  # factors tried as parents though they show nothing alone
SINGLES, PRODUCTS, VARIANTS = 50, 50, 120


def shortlist(
    dictionary: Dictionary,
    active: np.ndarray,
    batch: Batch,
    pull: np.ndarray,
    precision: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The `active` terms, then candidates.

    `pull` and `precision` are the first and second derivatives of each customer's log-likelihood.
    """
    factors = active[rng.permutation(len(active))[:12], 1:]
    parents = np.vstack([factors[factors[:, 2] == 0, :2], np.column_stack([factors.ravel(), 0 * factors.ravel()])])
    parents = np.unique(np.vstack([np.zeros((1, 2), int), parents]), axis=0)
    values = batch.values
    data = int(np.sum(~batch.treated)), pull.astype(np.float32), precision.astype(np.float32)
    parent_values = dictionary.products(parents, values)

    log_chance = np.log(dictionary.column_chance(active))
    columns = np.arange(len(values))
    if len(columns) > COLUMNS:
        hints = np.maximum(*(_gains(parent_values, x, *data).max(0) for x in (values, np.minimum(values**2, 4))))
        hints[1:] -= np.log(len(parents))
        columns = np.argsort(-hints.max(0) - log_chance - rng.gumbel(size=len(values)))[:COLUMNS]
    children = dictionary.coarse(columns)
    child_values = dictionary.products(children[:, None], values)
    child_odds = dictionary.log_chance(children) + log_chance[children // COUNT]

    def scan(parents: np.ndarray, parent_values: np.ndarray) -> np.ndarray:
        """Roles x parents x children: rough log odds of each product."""
        odds = (dictionary.log_chance(parents) + (parents > 0) * log_chance[parents // COUNT]).sum(1)
        odds += np.log(DEPTH_PRIOR[1 + np.count_nonzero(parents, axis=1)])
        odds = (np.log(ROLE_PRIOR)[:, None, None] + odds[:, None] + child_odds).astype(np.float32)
        return odds + _gains(parent_values, child_values, *data)

    def best(odds: np.ndarray, parents: np.ndarray, count: int) -> np.ndarray:
        top = np.argsort(-odds.ravel()) if odds.size <= 12 * count else np.argpartition(-odds.ravel(), 12 * count)
        role, parent, child = np.unravel_index(top[: 12 * count], odds.shape)
        group = children[child] // COUNT * len(values) + parents[parent, 0] // COUNT
        kept = _varied(odds[role, parent, child], group, count)
        return np.column_stack([role[kept], children[child[kept]], parents[parent[kept]]])

    # Grown like a tree: the best single factors, and a few that show nothing alone, become parents in their turn.
    odds = scan(parents, parent_values)
    singles = best(odds[:, :1] + rng.gumbel(size=odds[:, :1].shape), parents[:1], SINGLES)
    promise = odds[:, 0].max(0) + rng.gumbel(size=len(children))
    promise -= 3 * (shapes.FAMILY[children % COUNT] != shapes.STEP)  # a step's main effect understates it as a parent
    strangers = np.r_[rng.integers(len(children), size=STRANGERS), np.flatnonzero(children % COUNT == shapes.STRAIGHT)]
    more = np.union1d(_varied(promise, children // COUNT, STRANGERS), strangers)
    parents = np.vstack([parents[1:], pairs := np.column_stack([children[more], 0 * more])])
    products = best(np.hstack([odds[:, 1:], scan(pairs, child_values[more])]), parents, PRODUCTS)
    pairs = products[products[:, 3] == 0, 1:3][:8]
    triples = best(scan(pairs, dictionary.products(pairs, values)), pairs, PRODUCTS // 4)
    varied = _variants(dictionary, active if len(active) else singles[:3], rng)
    return distinct(np.vstack([active, singles, products, triples, varied]))


def _gains(
    parents: np.ndarray, children: np.ndarray, held_out: int, pull: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Roles x parents x children: the rise in log-likelihood from splitting a parent by a child, all else fixed."""
    sums = []
    for arm in slice(held_out), slice(held_out, None):
        child, pulled, weighed = children[:, arm], parents[:, arm] * pull[arm], parents[:, arm] ** 2 * precision[arm]
        mean = weighed @ child.T / (total := weighed.sum(1, keepdims=True) + 1e-9)
        score = pulled @ child.T - mean * pulled.sum(1, keepdims=True)
        sums.append([score, np.maximum(weighed @ (child * child).T - mean**2 * total, 0) + 1e-4 * total])
    scores, information = np.array(sums).swapaxes(0, 1)
    return 0.5 * np.tensordot(ROLES, scores, 1) ** 2 / (np.tensordot(ROLES**2, information, 1) + 1)


def _varied(odds: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The best, but each further one from the same group counts for less, so one strong signal cannot fill the list."""
    order = np.lexsort((-odds, group))
    place = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    overall = np.argsort(np.argsort(-odds[order]))
    return order[np.argsort(np.log1p(overall) + place)[:count]]


def _variants(dictionary: Dictionary, active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Active terms in another role, with one factor reshaped, made straight or dropped, or with one added."""
    term, place = np.nonzero(active[:, 1:])
    picked = rng.integers(len(term), size=min(VARIANTS, 20 * len(term)))
    altered, place, rows = active[term[picked]], place[picked] + 1, np.arange(len(picked))
    column, shape = np.divmod(altered[rows, place], COUNT)
    move = rng.choice(5, len(rows), p=[0.6, 0.08, 0.07, 0.17, 0.08])
    near = shapes.neighbour(shape, rng)
    changed = [
        dictionary.factor(column, near),
        dictionary.factor(column, np.full(len(rows), shapes.STRAIGHT)),
        0 * rows,
    ]
    altered[rows, place] = np.select([move == 0, move == 1, move == 2], changed, altered[rows, place])
    altered[move == 3, 0] = rng.integers(len(ROLES), size=np.sum(move == 3))
    altered[move == 4, 3] = rng.permutation(active[term[picked], place])[move == 4]
    return altered
