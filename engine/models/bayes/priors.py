"""What the model believes before it sees an outcome. Sizes and variances are in units of the outcome's spread."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TermPriors:
    """Which sparse terms there are, and how large."""

    # The chance of at least one more term, however many there are. High, as each term already pays for being one of
    # very many.
    another: float = 0.85
    # The chances of one, two and three factors. Main effects are commoner than interactions.
    depths: tuple[float, ...] = (0.6, 0.3, 0.1)
    # The chances of acting in both arms, with the offer alone, without it alone, and oppositely in the two. Most
    # structure is in the baseline, and most of the rest is added by the offer.
    roles: tuple[float, ...] = (0.42, 0.33, 0.1, 0.15)
    # The chances of a line, square, step, ramp, hinge and wave. Monotone shapes are the usual ones.
    families: tuple[float, ...] = (0.36, 0.1, 0.22, 0.13, 0.11, 0.08)
    # How many draws those chances, and the columns', are worth in their Pólya urns. Few, so that the data soon decide.
    concentration: float = 4
    # A coefficient is normal with one of these standard deviations: together, a heavy-tailed slab.
    sizes: tuple[float, ...] = (0.15, 0.5, 1.5, 4)
    # The urn of those sizes. Small terms are commoner than large ones.
    size_counts: tuple[float, ...] = (0.8, 0.7, 0.4, 0.1)


@dataclass(frozen=True)
class Priors:
    terms: TermPriors = TermPriors()

    # The variance of the mean, the mean effect and the logged probability's slope: flat in effect.
    flat_variance: float = 25
    # A group's learnt variance v has the density v^(shape / 2) exp(-rate x v / 2). The shape keeps it off zero, where
    # the marginal likelihood alone often puts it and the intervals collapse. The rate keeps it below the outcome's own.
    variance_shape: float = 0.4
    variance_rate: float = 2
    # The degrees of freedom of a block coefficient's Student's t. Few, so that a strong column escapes the shrinkage.
    tail_freedom: float = 1.5
    # Log odds that a chain pays for each variance that it has fitted, since it was maximised and not integrated.
    variance_penalty: float = 2

    # Random features are steps, ramps and hinges: bounded or slow shapes, whose sum is a smooth function.
    random_families: tuple[float, ...] = (0, 0, 0.4, 0.4, 0.2, 0)
    # The chances that one has at least one, two and three factors.
    random_depths: tuple[float, ...] = (1, 0.6, 0.1)
    # Their variance is at most this many squared standard errors of the mean outcome, or they would take the place of
    # a term that is strong enough to be found.
    random_variance_cap: float = 48

    # The variance of the columns that move the link. Its tangent holds only for small moves.
    link_variance_cap: float = 0.1
    # The chances that the offer adds the same to everyone, multiplies everyone alike, or stretches the link otherwise.
    link_stretches: tuple[float, ...] = (0.3, 0.4, 0.3)
    # The odds of each unequal pair of curvatures against an equal pair. An offer seldom changes the response's form.
    link_unequal_odds: float = 0.02


PRIORS = Priors()
