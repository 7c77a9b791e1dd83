"""Each command from start to exit."""

import tempfile
from pathlib import Path

from timing import brakelab

LOG = Path(__file__).resolve().parents[1] / "examples" / "synthetic_robot_log.csv"
UNPROVEN = "--accept-unproven"  # the stops are simulated
COMMANDS = f"""
--help
worlds
run
measure wet-floor -o stops.csv
measure downhill -n 100000 -o many.csv
measure downhill -n 10000 -o traced.csv --traces traces.parquet
measure downhill -n 1000000 --workers 2 -o million.csv
fit stops.csv -o model.json
fit many.csv -o many.json
fit million.csv -o million.json
speed million.json 1 2
evaluate wet-floor --policy safe --policy line --model model.json
evaluate wet-floor --policy safe --policy line --model model.json -n 100000
evaluate wet-floor --policy safe --model model.json --task approach
replay wet-floor --policy reckless -o trace.png
stress wet-floor --policy safe --model model.json
extract {LOG} -o real.csv
calibrate real.csv -o real.toml
calibrate million.csv -o million.toml
export model.json --format nav2 --reaction-time 0.1 --margin 0.1 --footprint 0.3 -o nav2.yaml {UNPROVEN}
watch wet-floor
health {LOG} -o health.png
benchmark --policy textbook
lesson -o lesson.html
homework -o homework.py
"""


def main() -> None:
    """Print the seconds and peak memory of each."""
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS.strip().splitlines():
            cost = brakelab(command, folder)
            print(
                f"{cost.wall:6.2f} s {cost.memory:5.0f} MB  {command.replace(str(LOG), LOG.name)}", flush=True
            )


if __name__ == "__main__":
    main()
