"""Numbers that the chapters state in words, each read from the page and checked."""

import re
from decimal import Decimal

import numpy as np
import pytest

import deephier as dh
from book._tools.contents import ROOT, prose
from deephier import Tower, datasets, theory
from deephier.posterior import grid_posterior
from tests.built.chapters import printed, variables
from tests.oracle import Oracle

WORDS = {"a tenth": 0.1, "a quarter": 0.25, "a third": 1 / 3, "half": 0.5, "twice": 2}
WORDS |= {"one": 1, "four": 4, "five": 5, "six": 6, "nine": 9, "ten": 10, "a thousand": 1000}
NUMBER = rf"(-?\d[\d,]*(?:\.\d+)?%?|{'|'.join(WORDS)})"


def stated(chapter, passage):
    """The numbers that stand at each # in this passage of the text or of a caption."""
    text = prose(f"book/{chapter}") + printed(f"book/{chapter}")
    found = re.search(re.escape(passage).replace(r"\#", NUMBER), text)
    assert found, f"{chapter} no longer says: {passage}"
    numbers = [
        WORDS.get(word) or float(word.replace(",", "").replace("%", "e-2"))
        for word in found.groups()
    ]
    return numbers if len(numbers) > 1 else numbers[0]


def about(chapter, passage, rel):
    return pytest.approx(stated(chapter, passage), rel=rel)


pytestmark = pytest.mark.usefixtures("site")


def first_lost(values):
    return int(np.argmax(values < 1e-308))


def test_three_kinds_of_decay():
    n = np.arange(1, 1100)
    decays = Tower.from_layers(n - 1, 1.0), Tower.from_layers(1, n * np.log(2)), Tower(0.5) ** n
    passage = "n = #. The doubly exponential exp(−2ⁿ) takes about # steps, and the exponential "
    found = [first_lost(decay) + 1 for decay in decays]
    assert found == about("background", passage + "2⁻ⁿ about #", 0.03)
    assert Tower(1e-308).height() == about("background", "so the height is #", 0.002)


def test_half_the_children_of_a_thousandth_are_at_the_limit():
    parent, share = stated("lemma", "[parent to #]"), stated("lemma", "has # its children")
    assert float(theory.gamma_cdf(1e-300, parent)) == pytest.approx(share, abs=0.01)
    assert theory.lemma_probability(50 * 0.2) < 1 / (2 * np.e)


def test_the_lemmas_worked_numbers():
    assert f"{theory.lemma_threshold(0.01):.0e}" == "8e-31"
    assert 1 / (2 * np.e) == about("lemma", "at least # of the time", 0.03)
    assert len(str(Decimal(2**65536))) == stated("lemma", "a number of # digits")
    assert pytest.approx(stated("lemma", "it would be # in a million") / 1e6, rel=1e-4) == 4 / (
        1e6 + 4
    )
    assert float(theory.lemma_threshold(3 / 60)) == pytest.approx(1e-6, rel=0.05)


def test_a_rare_outcome_gets_about_what_the_first_piece_with_its_label_gives():
    for discount, power in ((0, -434), (0.5, -6)):
        assert f"$10^{{{power}}}$" in prose("book/pitman-yor")
        mass = dh.draws.pitman_yor(
            [0.001, 0.999], concentration=1, discount=discount, size=4000, rng=0
        )[:, 0]
        low, high = mass.quantile([0.25, 0.75]).log10()
        assert low - 1 < power < high


def test_the_wait_grows_in_proportion_to_the_concentration():
    samples = [dh.BetaChain(0.5, c).sample(150, 4000, rng=0) for c in (10, 50)]
    short, long = (first_lost(x.min(axis=-1).median(axis=0)) for x in samples)
    assert long / short == pytest.approx(5, rel=0.2)


def test_the_urn_has_settled_after_ten_levels():
    theta = np.asarray(dh.UrnChain(1, 3).sample(30, 4000, rng=0))[:, :, 0]
    assert theta[:, 10].std() == pytest.approx(theta[:, 30].std(), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_trees_stay_mixed_or_freeze_early_as_the_chapter_says(site, seed):
    trees = variables("book/processes")["trees"]
    for concentration, discount in ((3, 0.9), (30, 0)):
        assert trees(concentration, discount, seed, 7)["Plain"][7].min() > 0.01
    assert np.all(trees(0.3, 0, seed, 7)["Plain"][3].min(axis=-1) < 0.01)


def test_clamping_matters_one_level_up_and_hardly_at_six():
    def inflation(levels):
        clamped, exact = (dh.ancestor_posterior(v, levels) for v in (2.3e-308, "1e-1000000000"))
        return clamped.mean() / exact.mean()

    assert inflation(1) > 1e6 and 1 < inflation(6) < 1.1


def test_a_discount_of_nine_tenths_lasts_several_times_longer_than_a_half():
    samples = (dh.PitmanYorChain([0.1, 0.9], 50, d).sample(150, 400, 0) for d in (0.5, 0.9))
    short, long = (first_lost(x[:, :, 0].median(axis=0)) for x in samples)
    assert long > 4 * short > 0


def test_pitman_yor_crosses_within_30_levels_at_half_but_not_at_nine_tenths():
    half, high = (dh.PitmanYorChain([0.1, 0.9], 0.1, d).sample(30, 2000, 0) for d in (0.5, 0.9))
    assert half[:, -1, 0].median() < 1e-308 < high[:, :, 0].min()


def test_pitman_yor_with_a_small_discount_falls_first_and_is_overtaken():
    chains = dh.DirichletChain([0.1, 0.9], 50), dh.PitmanYorChain([0.1, 0.9], 50, 0.05)
    plain, slowed = (c.sample(300, 400, rng=0)[:, :, 0].median(axis=0) for c in chains)
    assert first_lost(slowed) < first_lost(plain)
    assert plain[-1] < slowed[-1]


def test_doubling_the_bits_buys_less_than_a_level():
    chain = dh.GammaChain(1, 1)
    for depth in (3, 5, 10):
        single = dh.underflow_probability(chain, depth, np.float32)
        assert single < dh.underflow_probability(chain, depth + 1)


def test_the_recipe_collapses_at_low_concentration_and_escapes_at_high(site):
    growing = variables("book/own-chain")["Growing"]
    assert "about two paths in three still collapse" in prose("book/own-chain")
    assert dh.underflow_probability(growing(1), 20) == pytest.approx(2 / 3, abs=0.05)
    assert dh.underflow_probability(growing(10), 20) < 0.05


def test_numpy_loses_the_words_that_we_predict(site):
    chapter = variables("book/your-model")
    in_numpy = np.mean(np.array(chapter["in_numpy"]) == 0, axis=(1, 2))
    predicted = np.mean(np.asarray(chapter["exact"]) == 0, axis=(0, 2))
    np.testing.assert_allclose(in_numpy, predicted, atol=0.005)
    assert in_numpy[2] > 0.5 and np.all(np.asarray(chapter["cured"]) > 0)
    shape = chapter["words"].concentration * chapter["words"].start[-1]
    assert shape == about("your-model", "which is about # for the rarest", 0.05)
    assert np.prod(chapter["shape"]) == stated("your-model", "it has # leaves")
    assert dh.safe_depth(chapter["words"]) == 0


def test_a_growing_concentration_does_not_save_a_rare_atom():
    mass, share = stated("martingales", "an atom of mass # still dies about # of the time")
    x = dh.BetaChain(mass, lambda k: 2.0**k).sample(40, 20_000, rng=0, keep="last")
    assert np.mean(x[:, 0] < 1e-308) == pytest.approx(share, abs=0.005)


def test_the_wright_fisher_wait():
    chain = variables("book/martingales")["example_1"]
    waits = np.argmax(chain.sample(600, 10_000, rng=0).min(axis=-1) < 1e-10, axis=1)
    assert waits.mean() == about("background", "it takes about # to come", 0.02)
    assert 2 * chain.concentration * np.log(2) == about(
        "background", r"\approx #$ levels", 0.01
    )


def test_the_posters_approximation():
    chapter = variables("book/pitman-yor")
    assert 100 * chapter["percentile"] == about("pitman-yor", "is the #th percentile", 0.02)
    orders, power = stated(
        "pitman-yor", "It is # orders of magnitude below the median, $10^{#}"
    )
    below = theory.pitman_yor_cdf(10**power, chapter["BASE"], **chapter["parameters"])
    assert below == pytest.approx(0.5, abs=0.001)
    assert round(power - chapter["approximation"].log10()) == orders


def test_the_floors_of_inertia():
    start, weight, depth = stated("inertia", "start of # with weight #, a node at depth #")
    floor = theory.inertia_floor(int(depth), start, weight)[-1]
    assert float(floor) == about("inertia", "bring the fit below #", 1e-9)
    largest = stated("inertia", "Any weight up to #")
    fits = [
        0.001 * (1 - a) ** 100 >= np.finfo(np.float32).tiny for a in (largest, largest + 1e-3)
    ]
    assert fits == [True, False]
    chapter = variables("book/side-by-side")
    floor = theory.inertia_floor(300, chapter["START"][0], chapter["WEIGHT"])
    assert np.argmax(floor < 1e-45) == stated("side-by-side", "any depth before #")


def test_the_headline_is_the_samplers_chapters():
    chapter, runs = variables("book/samplers"), datasets.sampler_runs()
    expected = runs.none[["the grid", "PyMC", "Stan", "JAGS", "truncated"]].round().tolist()
    passage = "# such pairs, but with every rate stored, [PyMC expects #, Stan # and JAGS #]"
    assert [*stated("welcome", passage), stated("welcome", "answer down to #")] == expected
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    passage = passage.replace("#", "{:g}").replace("[", "**").replace("]", "**")
    assert passage.format(*expected) in readme and f"down to {expected[-1]:g}." in readme
    assert (
        "28 of the 34 pairs" in readme
        and len(chapter["counts"].groupby(chapter["pairs"])) == 34
    )
    assert chapter["observed"] == variables("book/welcome")["observed"] == 28
    for found in (chapter["with_none"].mean(), runs.none["dh.fit"]):
        assert found == pytest.approx(runs.none["the grid"], abs=0.4)


def test_what_the_samplers_chapter_says_of_the_stored_runs():
    runs, tools = datasets.sampler_runs(), ["PyMC", "Stan", "JAGS"]
    exact, plain = runs.loc["the grid"], runs.loc[tools]
    assert (plain.r_hat > 1.1).all() and (plain.r_hat_of_c < 1.06).all()
    assert (plain.c > stated("samplers", "at # or more times") * exact.c).all()
    assert np.allclose(plain.rate, exact.rate, rtol=0.2) and runs.r_hat["dh.fit"] < 1.01
    assert plain.held_out_loss.min() > runs.held_out_loss[["the grid", "dh.fit"]].max()
    assert plain.held_out.max() < exact.held_out and plain.rate_sd.max() < 0.8 * exact.rate_sd
    assert runs.held_out_loss["logistic-normal"] < exact.held_out_loss + 2
    restricted = runs.c[["the grid, in float64", "Stan"]].tolist()
    assert restricted == pytest.approx(
        [stated("samplers", "concentration of #, as")] * 2, rel=0.05
    )
    assert runs.least_log["JAGS"] > -400 and runs.least_log["Stan"] == pytest.approx(
        -709, abs=1
    )
    assert -20_000 < runs.least_log["PyMC"] < -2000
    fixed = runs.loc["PyMC, fixed"]
    assert fixed.rate == about("samplers", "concentrations gave #", 0.03)
    assert fixed.r_hat > 1.1

    quiet = runs.loc[["truncated", "mode form", "1 on the counts"]]
    assert (quiet.r_hat < 1.01).all() and quiet.none.max() < runs.none["0.01 on the shapes"]
    late = runs.filter(like="late", axis=0)
    assert np.allclose(late.c, late.c.mean(), rtol=0.05) and np.ptp(late.rate) < 0.005
    assert not plain.alarms.any() and (plain.missing > 5).tolist() == [False, True, True]
    assert (runs.missing[["late, JAGS", "leaves out"]] < 5).all()

    cures = runs.filter(regex="censored|leaves out", axis=0)
    assert np.allclose(cures.c, exact.c, rtol=0.12)
    is_mixed = (cures.r_hat < 1.01) & (cures.effective > 400)
    is_slow = (cures.r_hat > 1.01) & (cures.effective < 400)
    assert is_mixed[["PyMC, censored", "Stan, censored"]].all()
    assert is_slow[["leaves out", "JAGS, censored"]].all()
    assert cures.divergent[is_mixed].between(0, 0.005, "neither").all()
    assert np.allclose([*cures.none, runs.none["logistic-normal"]], exact.none, atol=1)
    results = (ROOT / "book" / "models" / "results.md").read_text("utf-8")
    assert all(f"{r_hat:.3f}" in results for r_hat in cures.r_hat.iloc[1:])


@pytest.mark.parametrize(("leaves_with_a_hit", "is_harmed"), [(1, True), (100, False)])
def test_large_shapes_are_safe_and_seeing_both_outcomes_is_not(leaves_with_a_hit, is_harmed):
    paths, hits = list(np.ndindex(3, 200)), np.tile(np.arange(200) < leaves_with_a_hit, 3) * 1
    model = {"start": 0.5, "concentration": [2, 50, 2], "cells": 400}
    exact, walled = (
        grid_posterior(paths, np.c_[hits, 100 - hits], **model, dtype=dtype)
        for dtype in (None, np.float64)
    )
    shift = (walled.mean() - exact.mean()) / exact.sd()
    is_safe = 2 * exact.mean((0,)) > stated("samplers", "should be above #, for")
    assert (shift > 1 and not is_safe) if is_harmed else (abs(shift) < 0.01 and is_safe)


def test_the_numpyro_examples_answers():
    start, leaf = [0.1, 0.3, 0.6], (0,) * 5
    observations = [(leaf, 1)] * 6 + [(leaf, 2)] * 14
    exact = Oracle(start, lambda k: (10, 0, 1, 0), start, observations, float).moment((leaf, 0))
    page = (ROOT / "book" / "models.md").read_text("utf-8")
    assert f"Without inertia the right answer is {exact:.4f}, so" in page
    assert exact == about("samplers", "its weighted mean is #", 0.04)
    assert "near 0.025" in page and "ninefold" in page and round(0.025 / exact) == 9


def test_the_late_flights_agree_with_the_grid_in_either_order():
    chapter = variables("book/fitting")
    first, swapped, exact = chapter["answers"].values()
    for found in (first, swapped):
        assert found == pytest.approx(exact, abs=0.15 * chapter["exact"].sd())


def test_the_limits_that_the_fitting_chapter_quotes():
    from deephier.inference.diagnostics import checks, modes, places
    from deephier.inference.samplers import concentration, franchise

    limits = {
        "up to # of them with four runs": places._MOST_SURVEYED / 4,
        "below a noise of # is twelve runs": modes.SLIGHT_NOISE,
        "affordable up to # masses": modes.MOST_PAIRS_FOR_MODES,
        "In runs of # sweeps or more": checks.SWEEPS_FOR_R_HAT,
        "R-hat below #, and": checks.MOST_R_HAT,
        "and # effective draws over": checks.FEWEST_EFFECTIVE_DRAWS,
        "must have at most #. The test": checks.MOST_DISAGREEMENT,
        "for the first # sweeps": concentration._TUNING,
        "It serves up to # customers": franchise._MOST_JUMPED,
    }
    assert {passage: stated("fitting", passage) for passage in limits} == limits


def test_the_verdict_on_real_data():
    chapter = variables("book/real-data")
    loss, share = ({k: v.mean() for k, v in chapter[x].items()} for x in ("loss", "impossible"))
    for length in chapter["LENGTHS"]:
        extra = loss["Dirichlet", length] - loss["Pitman-Yor", length]
        assert abs(extra) < stated("real-data", "is within # of a bit")
        assert abs(loss["Kneser-Ney", length] - loss["Pitman-Yor", length]) < 0.02
        assert share["inertia", length] == share["Pitman-Yor", length] == 0
        assert abs(chapter["control"][length].mean() - share["Dirichlet", length]) < 0.03
    assert share["Dirichlet", 16] == about("real-data", "rules out nearly #", 0.12)
    ones, among = stated("real-data", "rules out about # in #")
    assert share["Dirichlet", 2] == pytest.approx(ones / among, abs=0.001)
    assert share["noise", 16] > 0.01
    concentration, discount = chapter["tuned"](16)
    assert discount > 0.6 and concentration * chapter["NOISE"] / len(chapter["atoms"]) < 0.01
    words = {name: losses.mean() for name, losses in chapter["on_words"].items()}
    assert words["Dirichlet"] - words["Pitman-Yor"] == about("real-data", "loses about #", 0.1)
    seen, if_seen, if_new = chapter["split"](16)
    assert seen < 0.1 and 0.05 < if_seen < if_new


def test_unsettled_masses_do_not_move_the_averages_on_text():
    chapter = variables("book/real-data")
    failed = [bool(found.failed_levels) for found in chapter["checks"].values()]
    assert np.mean(failed) > 0.5
    for name, (loss, share) in chapter["longer"].items():
        key = name, chapter["CHECKED"]
        assert chapter["loss"][key].mean() == pytest.approx(loss, abs=0.01)
        assert chapter["impossible"][key].mean() == pytest.approx(share, abs=0.002)


@pytest.mark.long
@pytest.mark.parametrize("name", ["Pitman-Yor", "noise"])
def test_nor_do_they_in_the_longest_contexts(name):
    chapter = variables("book/real-data")
    fitted = chapter["fit_text"](chapter["models"](*chapter["tuned"](16))[name], 16, sweeps=60)
    loss, drawn = (chapter[x](fitted, 16, chapter["HELD_OUT"]) for x in ("bits", "drawn"))
    assert chapter["loss"][name, 16].mean() == pytest.approx(loss.mean(), abs=0.01)
    assert chapter["impossible"][name, 16].mean() == pytest.approx(
        (drawn < 1e-308).mean(), abs=0.01
    )


@pytest.mark.long
@pytest.mark.parametrize("length", [2, 4, 8, 16])
def test_no_neighbour_of_a_tuned_value_predicts_clearly_better(length):
    chapter = variables("book/real-data")
    c, d = chapter["tuned"](length)
    tries = [chapter["models"](*x) for x in ((c, d), (c / 2, d - 0.05), (2 * c, d + 0.05))]
    for name in ("Dirichlet", "Pitman-Yor"):
        fits = (chapter["fit_text"](models[name], length) for models in tries)
        ours, *others = (chapter["bits"](f, length, chapter["VALIDATION"]).mean() for f in fits)
        assert ours < min(others) + 0.005


def test_matched_chains_have_equal_steps():
    chapter = variables("book/side-by-side")
    weight, c, matched = stated(
        "side-by-side", "inertia # at $c = #$ moves like the plain chain at $c = #$"
    )
    assert [weight, c, matched] == [chapter[name] for name in ("WEIGHT", "C", "c")]
    for chain in chapter["matched"].values():
        theta = np.asarray(chain.sample(1, 50_000, rng=0))[:, 1, 0]
        assert theta.var() == pytest.approx(0.09 / (matched + 1), rel=0.04)
    small, large, growing, both = chapter["risks"].values()
    assert large[0] < 0.01 < 0.5 < small[0] and growing[1] < 0.3
    assert min(large[3], growing[3]) > 0.95 and max(both) < 0.01


def test_the_recipes_and_false_comforts():
    chapter, text = variables("book/your-model"), printed("book/your-model")
    fixed = dh.underflow_probability(chapter["chain"], chapter["depth"], chapter["dtype"])
    assert np.mean(chapter["risks"]) > 3 * fixed
    assert chapter["found"] < 0.01 and chapter["factor"] < 8
    assert (1 - chapter["weight"]) ** chapter["depth"] >= chapter["kept"]
    assert text.count("\n0 for one path") == 3 and "holds a 0: 100%" in text
    assert np.mean(chapter["theta"] == 1) > 0.3
    assert (chapter["from_numpy"] == 0).any(axis=1).mean() > 0.1
