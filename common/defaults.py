"""Defaults that a function and its command share. It imports nothing, so that help is quick to show them."""

DEFAULT_RISK, MIN_RISK, MAX_RISK = 0.01, 1e-12, 0.5
POLICY_TIMEOUT = 30.0  # s
RUN_STOPS = 20_000  # few enough for the whole job to take under ten seconds on a slow machine
STRESS_EPISODES = 20_000
TRACE_RATE = 50.0  # Hz
MAX_SLOWDOWN = 0.05  # the share of its speed that a policy may lose against a baseline
