"""Times an entry market in NumPy. Usage: economy.py PEOPLE ROUNDS TRIES

People learn by the delta rule (rate 0.2, precision 2), and entering pays 4 less 10 times the share
who enter. Prints the best CPU `seconds`, and the `rate` of entry in the last round.
"""

import json
import sys

from timing import best_seconds

# isort: split
import numpy as np


def economy(people: int, rounds: int) -> float:
    rng, value = np.random.default_rng(0), np.zeros((2, people))
    for _ in range(rounds):
        enters = rng.random(people) < 1 / (1 + np.exp(-2 * (value[1] - value[0])))
        value[1] += 0.2 * enters * (10 * (0.4 - enters.mean()) - value[1])
        value[0] -= 0.2 * ~enters * value[0]
    return float(enters.mean())


if __name__ == "__main__":
    people, rounds, tries = map(int, sys.argv[1:])
    rates: list[float] = []
    seconds = best_seconds(lambda: rates.append(economy(people, rounds)), tries)
    print(json.dumps({"seconds": seconds, "rate": rates[0]}))
