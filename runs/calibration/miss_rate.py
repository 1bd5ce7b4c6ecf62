"""The share of below-threshold actions that should have been held, from a stratified sample.

Each stratum has exact (Clopper-Pearson) limits. Their weighted distances from the estimate add in quadrature, as
independent errors do (the method of variance estimates recovery), so the interval is never wider than the weighted
exact ones. Unlike a normal interval, it does not collapse when a large stratum shows no miss.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

TAIL = 0.025


@dataclass(frozen=True, slots=True)
class Stratum:
    low: int
    high: int
    population: int
    drawn: int
    labelled: int = 0
    missed: int = 0

    @property
    def band(self) -> str:
        return f"{self.low} to {self.high}" if self.high < 100 else f"{self.low} and up"

    @property
    def weight(self) -> float:
        """How many actions each drawn one stands for."""
        return self.population / self.drawn

    @property
    def most_missed(self) -> int:
        """People skip the hard cases, so nothing is assumed of a drawn action without a label."""
        return self.missed + self.drawn - self.labelled

    @property
    def interval(self) -> tuple[float, float]:
        """Exact, and within what the actions that were not drawn leave possible."""
        from scipy.special import betaincinv

        fewest, most, drawn = self.missed, self.most_missed, self.drawn
        low = float(betaincinv(fewest, drawn - fewest + 1, TAIL)) if fewest else 0.0
        high = float(betaincinv(most + 1, drawn - most, 1 - TAIL)) if most < drawn else 1.0
        return max(low, fewest / self.population), min(high, (most + self.population - drawn) / self.population)


@dataclass(frozen=True, slots=True)
class MissRate:
    # None until every stratum has a label.
    value: float | None
    low: float
    high: float
    population: int

    @property
    def actions(self) -> tuple[int, int]:
        """The interval as numbers of actions."""
        return math.floor(round(self.low * self.population, 6)), math.ceil(round(self.high * self.population, 6))


def miss_rate(strata: Sequence[Stratum]) -> MissRate:
    population = sum(stratum.population for stratum in strata)
    fewest = most = 0.0
    below, above = [], []
    for stratum in strata:
        weight, (low, high) = stratum.population / population, stratum.interval
        least, greatest = stratum.missed / stratum.drawn, stratum.most_missed / stratum.drawn
        fewest, most = fewest + weight * least, most + weight * greatest
        below.append(weight * (least - low))
        above.append(weight * (high - greatest))
    value = None
    if all(stratum.labelled for stratum in strata):
        value = sum(stratum.population * stratum.missed / stratum.labelled for stratum in strata) / population
    return MissRate(value, max(0.0, fewest - math.hypot(*below)), min(1.0, most + math.hypot(*above)), population)
