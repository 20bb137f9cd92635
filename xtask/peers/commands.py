"""Times each command through the command line and through Python. Usage: commands.py SBN

Inputs are SYNTHETIC: a small one, and one about ten times the usual size. Prints, for each,
the best wall seconds of the `terminal`, which include starting the program, and of `python`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sbn

ROOT = Path(__file__).resolve().parents[2]
Job = tuple[str, list[str], dict[str, Any]]


def write_plays(count: int) -> None:
    """Plays of Kuhn poker, each with its own age, so that no two share a solve."""
    rng = np.random.default_rng(0)
    cards = rng.permuted(np.tile([1, 2, 3], (count, 1)), axis=1)
    moves = {"move_1": cards[:, 0], "move_2": cards[:, 1], "move_3": "bet"}
    moves["move_4"] = rng.choice(["fold", "call"], count)
    pd.DataFrame({"age": rng.uniform(18, 80, count), **moves}).to_csv("plays.csv", index=False)


def jobs(scale: int) -> Iterator[Job]:
    """Writes the inputs as it goes. The scale is 1 or 1,000."""
    large, game = scale > 1, str(ROOT / "games/market-entry.toml")
    sbn.simulate(game, "delta:precision=0.3", runs=5 * scale, trials="trials.csv")
    symbols = np.random.default_rng(0).integers(7, size=1000 * scale)
    pd.DataFrame({"sequence": 1, "symbol": symbols}).to_csv("symbols.csv", index=False)
    people = 1000 * scale
    Path("economy.toml").write_text(f"people = {people}\npopulation = 'hmp'\ngame = {game!r}")
    matrix = str(ROOT / "games/rock-paper-scissors.toml")
    sbn.simulate(matrix, "ewa", runs=2 * scale, trials="choices.csv")
    write_plays(100 * scale)
    sbn.qre.learn("kuhn", "plays.csv", epochs=1, features="age", out="learnt.json")
    wide, deep = (
        f"synthetic:depth=1,actions={700 if large else 7}",
        f"synthetic:depth={9 if large else 2},actions=2",
    )

    yield "agents", [], {}
    yield "simulate", [game], {"agent": "hmp", "runs": 1_000_000 if large else 1}
    yield "evaluate", ["technion"], {"agents": "hmp", "runs": 2000 if large else 8}
    yield "import", ["trials.csv"], {"out": "imported.csv"}
    yield "fit", ["trials.csv"], {"agents": "delta"}
    sbn.simulate(game, "delta:precision=0.3", runs=600 if large else 2, trials="some.csv")
    yield "fit", ["some.csv"], {"agents": "all"}
    yield "evaluate", ["selten-chmura"], {"agents": "ewa", "runs": 200 if large else 1}
    yield "economy", ["economy.toml"], {}
    yield (
        "design",
        [str(ROOT / "studies/entry-design.toml")],
        {"replications": 10_000 if large else 40, "fits": 0},
    )
    yield "hmm fit", ["symbols.csv"], {"states": 3, "iterations": 20}
    yield "qre solve", [wide], {"temperature": 0.1}
    yield "qre solve", [deep], {"temperature": 0.1}
    yield "qre trace", [f"synthetic:depth=1,actions={100 if large else 3}"], {"to": 10}
    yield "qre fit", [matrix, "choices.csv"], {}
    yield "qre learn", ["kuhn", "plays.csv"], {"features": "age", "epochs": 5}
    yield "qre predict", ["kuhn", "plays.csv"], {"model": "learnt.json"}
    yield "qre convert", [deep, "converted.efg"], {}


def best_seconds(work: Callable[..., object], *given: object, **named: object) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 1):
        started = time.perf_counter()
        work(*given, **named)
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for command, given, options in (job for scale in (1, 1000) for job in jobs(scale)):
            function: Any = sbn
            for word in command.replace("import", "import_").split():
                function = getattr(function, word)
            words = [
                *command.split(),
                *given,
                *(f"--{key}={value}" for key, value in options.items()),
            ]
            seconds = {
                "terminal": best_seconds(subprocess.check_output, [program, *words, "--json"]),
                "python": best_seconds(function, *given, **options),
            }
            print(json.dumps({"work": " ".join(Path(word).name for word in words), **seconds}))
        os.chdir(ROOT)
