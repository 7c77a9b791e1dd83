"""The delay and the brake of everyday driving, against a base that is stepped by Euler's method."""

from dataclasses import replace

import numpy as np
import pytest
from made_up.everyday_logs import STEP, Base, commands_of, random_log, recorded
from robot_logs import Run, log_of

from brakelab.learning.health.log_health import examine
from brakelab.learning.recordings.signals import Signal

PLAN = [(1, 0), (4, 0.8), (3, 0.3), (3, 0.7), (4, 0), (4, 0.6), (4, 0)]
BACKING = [(1, 0), (3, 0.5), (3, 0), (3, -0.5), (4, 0), (3, 0.4), (2, 0)]


def driven(base, smoother=np.inf, plan=PLAN, **sensor):
    commands = commands_of(plan, smoother)
    return recorded(commands, base.speeds(commands), np.random.default_rng(0), **sensor)


def ahead(log):
    return examine(log)[0].motions["ahead"]


def test_the_cautious_ends_cover_the_truth():
    """`made_up.coverage` does this on 1,000 logs. A best estimate would miss about every other one."""
    cases = [(base, ahead(log)) for base, log in map(random_log, range(14))]
    missed = [
        each.latency_high < base.latency or (each.deceleration or 0) > base.braking for base, each in cases
    ]
    assert sum(missed) <= 1
    assert np.median([each.latency_high - base.latency for base, each in cases]) < 0.1


def test_a_gentle_ramp_shows_only_that_much():
    found = ahead(driven(Base(braking=3), smoother=0.5))
    assert 0.47 < found.deceleration <= 0.5 and found.deceleration_high is None
    assert found.latency == pytest.approx(0.1, abs=0.02) and found.speed == pytest.approx(0.8, abs=0.01)


def test_a_brake_at_its_limit_has_both_ends():
    found = ahead(driven(Base(braking=0.3), smoother=0.5))
    assert 0.28 < found.deceleration <= 0.3 <= found.deceleration_high < 0.34


def test_the_latency_includes_a_lag():
    found = ahead(driven(Base(lag=0.2), sent=20))
    assert found.latency_low < 0.3 < found.latency_high < 0.35


def test_the_upper_end_covers_one_late_stop_among_prompt_ones():
    commands = commands_of(PLAN * 3)
    late = np.arange(len(commands)) * STEP > 64
    speeds = np.where(late, Base(delay=0.4).speeds(commands), Base().speeds(commands))
    found = ahead(recorded(commands, speeds, np.random.default_rng(0)))
    assert found.latency < 0.2 and found.latency_high > 0.35


def test_a_pose_that_freezes_earns_no_harder_brake():
    run = Run()
    time = run.times()
    pose = run.pose(np.minimum(time, run.brake_at + run.latency + 0.45))
    assert ahead(log_of(time, run.command(time), pose=pose)).deceleration <= 1.02 * run.braking


def test_locked_wheels_earn_no_brake_and_a_pose_sees_the_skid():
    run = Run(locked=True)
    time = run.times()
    blind = examine(log_of(time, run.command(time), run.wheels(time)))[0]
    assert not blind.motions and "locked" in blind.findings[0]
    seen = ahead(log_of(time, run.command(time), run.wheels(time), run.pose(time)))
    assert 1.9 < seen.deceleration <= 2.001


def test_a_turn_has_its_own_delay_and_brake():
    commands = commands_of(PLAN)[::10]
    rates = Base(delay=0.2, braking=2.5).speeds(commands_of(PLAN))[::10]
    log = log_of(
        np.arange(len(rates)) / 50, 0.2 * commands, 0 * rates, turn_rate=rates, turn_command=commands
    )
    ((name, found),) = examine(log)[0].motions.items()
    assert name == "turn" and found.latency_low < 0.2 < found.latency_high and 2.2 < found.deceleration <= 2.5


def test_a_trigger_counts_as_a_zero():
    log = driven(Base(), plan=[(1, 0), (3, 0.5), (3, 0), (3, 0.5), (3, 0)], sent=20)
    time, values = log.command.time, log.command.values
    held, trigger = (
        Signal("cmd", time, 0.5 * (time > 1.01)),
        Signal("stop", time, 1.0 * (values == 0) * (time > 2)),
    )
    found = ahead(replace(log, command=held, trigger=trigger))
    assert found.latency_low < 0.1 < found.latency_high and 1.3 < found.deceleration <= 1.5


def with_command(log, change):
    return replace(log, command=Signal("cmd", *change(log.command.time, log.command.values.copy())))


def swinging():
    commands = commands_of(PLAN)
    since = (np.arange(len(commands)) * STEP - 11.6).clip(0)
    speeds = Base().speeds(commands) - 0.15 * np.sin(6 * since) * np.exp(-since)
    return recorded(commands, speeds, np.random.default_rng(0))


def timing_out(seconds):
    """The commands cease at 4 s."""
    commands = commands_of([(1, 0), (3 + seconds, 0.5), (4, 0), *PLAN])
    log = recorded(commands, Base().speeds(commands), np.random.default_rng(0), sent=20)
    return with_command(log, lambda t, v: (t[(t <= 4) | (t > 8)], v[(t <= 4) | (t > 8)]))


TROUBLES = {
    "second publisher": lambda: with_command(
        driven(Base()), lambda t, v: (t, v * (np.arange(len(t)) % 50 > 0))
    ),
    "swings to and fro": swinging,
    "drove on for 2.0 s": lambda: timing_out(2),
    "weaker in reverse": lambda: driven(Base(reverse=0.4), plan=BACKING),
    "only echoes": lambda: driven(Base(braking=1e4, rising=1e4), noise=0),
    "recorded late": lambda: with_command(driven(Base()), lambda t, v: (t + 0.4, v)),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_each_trouble_is_named_alone(trouble):
    (finding,) = examine(TROUBLES[trouble]())[0].findings
    assert trouble in finding


def test_a_sound_base_has_no_trouble_and_a_time_out_does_not_shorten_its_delay():
    assert not examine(driven(Base(), plan=BACKING, noise=0.03))[0].findings
    found = examine(timing_out(0.5))[0]
    assert not found.findings and found.motions["ahead"].latency == pytest.approx(0.1, abs=0.02)


def test_a_log_without_braking_says_so():
    found = examine(driven(Base(), plan=[(1, 0), (9, 0.5)]))[0]
    assert found.summary()["deceleration"] is None and "too little" in found.notes[-1]
