"""Search the random cases of a range of seeds, and print a line of JSON for each."""

import argparse
import json

from reference_loop import find_touch, random_case

parser = argparse.ArgumentParser(prog="python -m reference_loop", description=__doc__)
parser.add_argument("first", type=int, help="the first seed")
parser.add_argument("count", type=int, help="how many seeds")
options = parser.parse_args()
for seed in range(options.first, options.first + options.count):
    case = random_case(seed)
    touch, gap = find_touch(case)
    tighter = None if touch else find_touch(random_case(seed, room=0.9)).touch is not None
    row = {"seed": seed, "touch": touch, "gap": gap, "touch_with_less_room": tighter, "kinds": case.kinds}
    print(json.dumps(row), flush=True)
