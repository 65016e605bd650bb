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

    # The standard deviations of an index's line, its parabola and each of its steps. Most curves are gentle.
    index_spline: tuple[float, ...] = (0.3, 0.2, 0.15)
    # The squared scale of the Student's t of an index's weights, over an even mix's. Many mixes leave most columns out.
    index_scale: float = 0.3
    # The chance that a factor is one of the indices, in a chain that has some.
    index_factor: float = 0.5


PRIORS = Priors()


@dataclass(frozen=True)
class GlmPriors:
    """For one link. Sizes are standard deviations on the link's scale, where a plausible effect is known beforehand."""

    # Of the offers' mean effect.
    mean_effect: float
    # Of the effect across customers, where the mean effect is zero. An offer that does nothing on average seldom does
    # much to anyone.
    heterogeneity: float
    # What each unit of the mean effect adds to that: an offer that works, works on some and not on others.
    heterogeneity_by_effect: float = 0.4
    # How far the effect is expected to lie from multiplying the baseline (0) toward adding the same to everyone (1).
    # Sure buyers have less to gain.
    saturation: float = 0.4
    # In units of the heterogeneity: of the effect's trend along the baseline beyond that, of each block's part in it,
    # and of a sum of curves in single features. These gave the most profitable lists on the tuning markets.
    trend: float = 0.5
    blocks: float = 1.5
    curves: float = 0.7
    # Of one offer's mean effect about the others', in the same units; and of its other departures, against the common
    # trend's and blocks'. Offers differ about as much as they agree.
    departure_mean: float = 1.0
    departure: float = 1.2
    # How much a column's share of the effect's variance follows its share of the baseline's.
    relevance: float = 0.5
    # The effect varies more where the baseline is lower, as baseline^-this: part of the way to an additive effect.
    additivity: float = 0.2
    # The chance that a factor of the effect's is the baseline itself.
    baseline_factor: float = 0.15
    # The effect's sparse terms, with sizes in units of the heterogeneity. They act under all offers, or under one.
    effect_terms: TermPriors = TermPriors(
        depths=(0.8, 0.17, 0.03),
        roles=(0.5, 0.5),
        families=(0.3, 0.05, 0.3, 0.2, 0.13, 0.02),
        sizes=(1.3, 2.5, 5, 10),
    )

    # Of each block's part in the baseline, and the baseline's sparse terms.
    baseline: float = 0.4
    baseline_terms: TermPriors = TermPriors(roles=(1,), sizes=(0.15, 0.4, 1, 3))
    # Of each round's level. Seasons move the base rate by a third or so.
    rounds: float = 0.3
    # Of the overall level: flat in effect.
    level: float = 10
    # Of the baseline's slope along the logged odds. Small, as the odds usually follow from the features alone.
    odds: float = 0.1
    # A learnt standard deviation is log-normal about its value above, seldom off by more than a factor of nine.
    log_spread: float = 1.1


# Mean effects are left to the data, so that the forecast is unbiased. Offers move who buys far more unevenly than what
# a buyer spends, and there are few buyers to learn that from.
LOGIT = GlmPriors(mean_effect=3, heterogeneity=0.15)
LOG = GlmPriors(mean_effect=0.7, heterogeneity=0.03)
IDENTITY = GlmPriors(mean_effect=5, heterogeneity=0.1, saturation=0)
