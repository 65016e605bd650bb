"""Random draws that give each customer exactly their logged chance, and spread evenly along an order."""

import numpy as np


def scaled_chances(merit: np.ndarray, total: float, ceiling: float = 1.0) -> np.ndarray:
    """Chances in proportion to a positive `merit` that add up to `total`. What `ceiling` cuts off goes to others."""
    merit, full = merit.astype(float), np.zeros(len(merit), bool)
    while not full.all():
        chance = np.where(full, ceiling, merit * ((total - ceiling * full.sum()) / merit[~full].sum()))
        if chance.max() <= ceiling:
            return chance
        full |= chance > ceiling
    return np.full(len(merit), ceiling)


def draw(chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Who is drawn, by the pivotal method: as many as the chances add up to, in the whole and in each stretch.

    Neighbours duel for their joint chance. One leaves, in or out, and the other takes what is left to the next duel.
    Each duel keeps both sides' expected chance, so every customer is drawn with exactly theirs.
    """
    drawn, who, left = np.zeros(len(chance), bool), np.arange(len(chance)), chance.astype(float)
    while len(who) > 1:
        paired = len(who) // 2 * 2
        first, joint = left[:paired:2], left[:paired:2] + left[1:paired:2]
        over = joint >= 1
        luck = rng.random(len(joint))
        first_stays = np.where(over, luck * (2 - joint) < 1 - first, luck * joint < first)
        one, other = who[:paired:2], who[1:paired:2]
        drawn[np.where(first_stays, other, one)[over]] = True
        who, left = np.r_[np.where(first_stays, one, other), who[paired:]], np.r_[joint - over, left[paired:]]
    drawn[who] = rng.random(len(who)) < left.round(6)
    return drawn


def draw_arms(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each customer's arm, given customers x offers: k for the k-th offer, and 0 with the chance that is left.

    Neighbours should be alike, as every stretch is split between the arms as evenly as it can be.
    """
    arm, left = np.zeros(len(chances), np.int8), np.ones(len(chances))
    for offer, chance in enumerate(chances.T, 1):
        free = np.flatnonzero(arm == 0)
        arm[free[draw((chance[free] / left[free]).clip(max=1), rng)]] = offer
        left -= chance
    return arm
