"""Times PyIBL on games/gamble.toml with the published parameters. Usage: ibl.py RUNS

Prints the best CPU `seconds` of three tries, and the `rate` of risky choices.
"""

import json
import math
import random
import sys

from timing import best_seconds

# isort: split
from pyibl import Agent

ROUNDS, NOISE, OPTIMISM = 100, 1.5, 30


def risky_rate(runs: int) -> float:
    chance, risky = random.Random(0), 0
    agent = Agent(decay=5, noise=NOISE, temperature=NOISE * math.sqrt(2))
    for _ in range(runs):
        agent.reset()
        agent.populate(["safe", "risky"], OPTIMISM)
        for _ in range(ROUNDS):
            if agent.choose(["safe", "risky"]) == "safe":
                agent.respond(3)
            else:
                agent.respond(4 if chance.random() < 0.8 else 0)
                risky += 1
    return risky / (runs * ROUNDS)


if __name__ == "__main__":
    rates: list[float] = []
    seconds = best_seconds(lambda: rates.append(risky_rate(int(sys.argv[1]))), 3)
    print(json.dumps({"seconds": seconds, "rate": sum(rates) / len(rates)}))
