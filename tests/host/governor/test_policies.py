"""The two policies, and the simulator that judges them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from regrow.governor import PredictivePolicy, Profile, Readings, Setup, paper_policy
from regrow.governor.policies import POLICIES
from regrow.governor.simulation import hindsight, phone
from regrow.governor.simulation.baselines import no_governor
from regrow.governor.simulation.scenario import figure_4_scenario, random_scenario
from regrow.governor.simulation.simulator import Heat, simulate, tally
from support import regrow_command

LADDER = (Profile("s", 60, 0.01, 100), Profile("m", 70, 0.02, 200), Profile("l", 75, 0.05, 400))
SETUP, ALL = Setup(LADDER, fps=30, server_accuracy=75), frozenset({0, 1, 2})


def scored(scenario, policy="predictive"):
    slots = simulate(scenario, POLICIES[policy](scenario.setup))
    return tally(scenario, slots, hindsight.feasible_slots(scenario))


def test_the_paper_s_policy_starts_at_the_maximum():
    first = paper_policy(SETUP, Readings({"cpu": 99}, 4000, link_fps=30))
    assert (first.loaded, first.clock, first.offload, first.fallback) == (ALL, 1, 30, 2)


@pytest.mark.parametrize("sensor", ["cpu", "gpu", "modem"])
def test_the_paper_s_policy_steps_down_when_any_part_is_hot_and_back_up(sensor):
    decision, seen = paper_policy(SETUP, Readings({}, 4000)), []
    for degrees in [75] * 9 + [50] * 9:
        readings = Readings({"cpu": 40, sensor: degrees}, 4000, ALL, link_fps=15, last=decision)
        decision = paper_policy(SETUP, readings)
        assert decision == paper_policy(SETUP, readings)
        seen.append((decision.clock, decision.offload, decision.fallback))
    assert (seen[0], seen[8], seen[9], seen[-1]) == ((0.9, 26.25, 2), (0.3, 0, 0), (0.4, 3.75, 0), (1, 30, 2))


@pytest.mark.parametrize(("available", "kept"), [(100, {0, 1, 2}), (50, {0, 1}), (0, {0})])
def test_the_paper_s_policy_keeps_the_models_that_fit(available, kept):
    last = paper_policy(SETUP, Readings({}, 4000))
    assert paper_policy(SETUP, Readings({}, available, ALL, last=last)).loaded == kept


def test_the_predictive_policy_mixes_two_models_to_fill_the_slot_and_passes_over_a_poor_one():
    models = (*LADDER[:2], Profile("poor", 70.1, 0.04, 10), LADDER[2])
    decision = PredictivePolicy(Setup(models, fps=30))(Readings({}, 4000, link_fps=30))
    assert (set(decision.mix), decision.offload, decision.fps) == ({1, 3}, 0, pytest.approx(30))
    assert 0.9 < sum(models[model].seconds * rate for model, rate in decision.mix.items()) < 1


@pytest.mark.parametrize("seed", range(7000, 7006))
def test_neither_policy_throttles_or_goes_on_swapping_and_the_predictive_one_is_better_and_calmer(seed):
    paper, ours = (scored(random_scenario(seed), name) for name in ("paper", "predictive"))
    assert [each[key] for each in (paper, ours) for key in ("throttled_seconds", "late_swap_seconds")] == [0] * 4
    assert ours["at_target"] >= 0.99 * ours["feasible"]
    assert ours["points"] > paper["points"]
    assert ours["clock_reversals"] <= 4


def test_memory_that_keeps_coming_and_going_does_not_keep_reloading_models():
    scenario = replace(random_scenario(1), free_mb=np.where(np.arange(600) % 8 < 6, 3000.0, 200.0))
    assert scored(scenario)["model_loads"] < 25 < 150 < scored(scenario, "paper")["model_loads"]


def test_in_heat_that_no_model_can_bear_it_gives_up_frames_and_does_not_throttle():
    base = figure_4_scenario()
    slow = replace(base.phone, seconds=8 * base.phone.seconds)
    scenario = replace(base, phone=slow, ambient=np.full(300, 55.0), link_fps=np.zeros(300))
    counts = scored(scenario)
    assert counts["throttled_seconds"] == 0
    assert counts["feasible"] < 100
    assert 0.1 < counts["frames"] / counts["offered"] < 0.9


def test_without_the_clocks_it_keeps_cool_by_its_models():
    base = figure_4_scenario()
    scenario = replace(base, setup=replace(base.setup, sets_clocks=False))
    slots = simulate(scenario, PredictivePolicy(scenario.setup))
    assert {(slot.clock, slot.throttled) for slot in slots} == {(1, False)}


def test_the_simulated_phone_settles_at_the_paper_s_table_1():
    scenario = replace(figure_4_scenario(), ambient=np.full(300, 25.0))
    good, bad = 30 * phone.offload_joules(np.array([0, 1]))
    rows = [(phone.WATTS[0], 6.7, (86, 67, 77)), (scenario.phone.busy_watts(1.0), 6.8, (85, 83, 83))]
    for watts, total, degrees in [*rows, (good, 3.28, (55, 48, 52)), (bad, 4.12, (60, 49, 56))]:
        heat = Heat(scenario)
        rises = [heat.after_second(watts) for _ in range(600)]
        assert scenario.idle_temperatures[-1] + rises[-1] == pytest.approx(degrees, abs=0.1)
        assert watts.sum() + phone.IDLE_WATTS == pytest.approx(total)


def test_the_frame_rate_halves_at_80_degrees_and_falls_under_swap():
    base = figure_4_scenario()
    scenario = replace(base, link_fps=np.zeros(300), time_error=np.ones(300))
    decision = replace(no_governor(base.setup)(None), loaded=frozenset({3}), mix={3: 0}, fallback=3)
    slots = simulate(scenario, lambda readings: decision)
    hot = next(at for at, slot in enumerate(slots) if slot.temperatures.max() >= 80)
    assert (slots[hot].fps, slots[hot + 1].fps) == pytest.approx((23.2, 11.6))
    assert slots[150].swapped
    assert slots[150].fps < 11


def test_the_bound_is_just_above_the_optimum_of_its_linear_program():
    count, base = 40, random_scenario(3, 40)
    scenario = replace(base, ambient=base.ambient * 0 + 50, link_fps=np.full(count, 9.0))
    scenario = replace(scenario, setup=replace(base.setup, server_accuracy=78.4))
    options, eye = hindsight.options_of(scenario), np.eye(count)
    heat = Heat(scenario)
    impulses = np.array([Heat(scenario).after_second(watts) for watts in np.eye(3)]).T  # sensor, part
    decay = [heat.after_second(np.eye(3)[0] * (second == 0))[0] / impulses[0, 0] for second in range(count)]
    response = np.kron(sum(share * np.eye(count, k=-lag) for lag, share in enumerate(decay)), impulses)
    errors, sent = np.diag(scenario.time_error), phone.offload_joules(scenario.link_badness)
    watts = np.c_[np.kron(errors, options.joules.T), np.kron(eye, np.ones((3, 1))) * sent.reshape(-1, 1)]
    frames, times = np.c_[np.kron(eye, np.ones(40)), eye], np.c_[np.kron(errors, options.seconds), 0 * eye]
    best = linprog(
        -np.r_[np.tile(options.accuracy, count), np.full(count, 78.4)],
        np.r_[response @ watts, frames, times],
        np.r_[(80 - scenario.idle_temperatures).ravel(), np.full(count, 30), np.ones(count)],
        bounds=[(0, 30 * fits) for fits in options.fits.ravel()] + [(0, 9)] * count,
    )
    assert best.ineqlin.marginals[: 3 * count].any()  # heat does bind
    assert 0 <= hindsight.accuracy_bound(scenario) + best.fun / count / 30 < 0.05


def test_a_seeded_simulation_repeats_exactly_and_says_that_it_is_simulated(tmp_path):
    pytest.importorskip("matplotlib")
    arguments = ("govern", "simulate", "--scenarios", "1", "--seconds", "120", "--seed")
    first, again, other = (regrow_command(*arguments, seed, "--json", cwd=tmp_path).stdout for seed in (4, 4, 5))
    assert first == again
    result = json.loads(first)
    assert result["accuracy"] != json.loads(other)["accuracy"]
    assert (result["simulated"], result["throttled_seconds"], result["share_at_target"] > 0.95) == (True, 0, True)
    assert regrow_command(*arguments, 4, cwd=tmp_path).stdout.startswith("Simulated")
    assert (tmp_path / "figure4.png").read_bytes().startswith(b"\x89PNG")
