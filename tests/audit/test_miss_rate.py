import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from runs.calibration.miss_rate import Stratum, miss_rate
from runs.calibration.sampling import plan

DRAWS = 1000
# By band: how many actions there are, and how many of them are misses.
WORLDS = {
    "common": [(9000, 450), (700, 140), (200, 80), (100, 60)],
    "near the threshold": [(90_000, 0), (7000, 35), (2000, 100), (1000, 300)],
    "rare": [(90_000, 45), (7000, 14), (2000, 10), (1000, 20)],
    "rare, among the lowest scores": [(90_000, 900), (7000, 0), (2000, 0), (1000, 0)],
    "rare, and spread evenly": [(10_000, 30)] * 4,
    "nearly a census": [(150, 3), (40, 4), (20, 5), (10, 5)],
    "even": [(2500, 1250)] * 4,
    "one band": [(5000, 150), (0, 0), (0, 0), (0, 0)],
}


def simulated(world, size, skips_miss=0.0):
    """Each draw's strata. The first actions of a band are its misses."""
    chance, design = random.Random(7), plan([population for population, _ in world], size)
    misses = [bad for population, bad in world if population]
    for _ in range(DRAWS):
        strata = []
        for stratum, bad in zip(design, misses, strict=True):
            found = sum(rank < bad for rank in chance.sample(range(stratum.population), stratum.drawn))
            skipped = sum(chance.random() < skips_miss for _ in range(found))
            strata.append(replace(stratum, labelled=stratum.drawn - skipped, missed=found - skipped))
        yield strata


def truth(world):
    return sum(bad for _, bad in world) / sum(population for population, _ in world)


def covers(rate, world):
    return rate.low - 1e-12 <= truth(world) <= rate.high + 1e-12


@pytest.mark.parametrize("size", [40, 200])
@pytest.mark.parametrize("name", WORLDS)
def test_the_interval_covers_a_known_rate_and_is_no_wider_than_the_weighted_exact_ones(name, size, exact):
    world, covered = WORLDS[name], 0
    for strata in simulated(world, size):
        rate = miss_rate(strata)
        covered += covers(rate, world)
        widths = (one.population * (exact(one)[1] - exact(one)[0]) for one in strata)
        assert rate.high - rate.low <= sum(widths) / rate.population + 1e-9
    print(f"{name}, {size} drawn: {covered / DRAWS:.1%}")
    assert covered >= 0.93 * DRAWS


@pytest.fixture(scope="module")
def exact():
    known = {}

    def exact(stratum):
        counts = stratum.missed, stratum.drawn
        if counts not in known:
            known[counts] = binomtest(*counts).proportion_ci(method="exact")
        return known[counts]

    return exact


def test_the_estimate_is_unbiased_although_near_misses_are_drawn_far_more_often():
    world = WORLDS["near the threshold"]
    mean = sum(miss_rate(strata).value for strata in simulated(world, 200)) / DRAWS
    assert mean == pytest.approx(truth(world), rel=0.05)


def test_the_interval_still_covers_when_people_skip_only_misses():
    world = WORLDS["common"]
    assert sum(covers(miss_rate(strata), world) for strata in simulated(world, 200, skips_miss=0.8)) >= 0.93 * DRAWS


def test_bands_are_weighted_by_their_actions_and_not_by_their_draws():
    assert miss_rate([Stratum(0, 9, 900, 10, 10, 0), Stratum(40, 100, 100, 10, 10, 5)]).value == pytest.approx(0.05)


def test_no_miss_found_is_not_certainty():
    rate = miss_rate([Stratum(0, 9, 100_000, 100, 100, 0)])
    assert (rate.value, rate.low, rate.high) == (0, 0, pytest.approx(1 - 0.025 ** (1 / 100)))


def test_a_census_is_exact():
    rate = miss_rate([Stratum(0, 9, 30, 30, 30, 1), Stratum(40, 100, 10, 10, 10, 3)])
    assert (rate.value, rate.low, rate.high, rate.actions) == (*[pytest.approx(0.1)] * 3, (4, 4))


def test_without_labels_nothing_is_known():
    rate = miss_rate(plan([900, 70, 20, 10], 50))
    assert (rate.value, rate.low, rate.high) == (None, 0, pytest.approx(1))


@settings(max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 5000), min_size=4, max_size=4).filter(any), st.integers(10, 300), st.randoms())
def test_an_unlabelled_action_widens_the_interval(populations, size, chance):
    design = plan(populations, size)
    assert sum(one.drawn for one in design) == min(size, sum(populations))
    assert all(1 <= one.drawn <= one.population for one in design)
    first, *rest = (replace(one, labelled=one.drawn, missed=chance.randrange(one.drawn)) for one in design)
    whole, partial = miss_rate([first, *rest]), miss_rate([replace(first, labelled=first.drawn - 1), *rest])
    assert whole.low - 1e-12 <= whole.value <= whole.high + 1e-12
    assert partial.high - partial.low > whole.high - whole.low
