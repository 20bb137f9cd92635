import json
import subprocess
from pathlib import Path

import pytest
import sbn

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(autouse=True)
def in_the_workspace(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture(scope="session")
def command_line():
    # As the Rust tests build it, so that nothing is compiled twice.
    build = "cargo test --workspace --no-run --quiet --message-format json"
    built = subprocess.run(build.split(), cwd=ROOT, capture_output=True, check=True).stdout
    programs = (json.loads(line).get("executable") for line in built.splitlines())
    program = next(path for path in programs if path and Path(path).stem == "sbn")
    return lambda words: json.loads(subprocess.check_output([program, *words.split(), "--json"]))


@pytest.fixture(scope="session")
def trials():
    """SIMULATED choices of 24 people."""
    game = ROOT / "games/market-entry.toml"
    return sbn.simulate(game, "delta:precision=0.3", runs=6, trials=True).frames["trials"]
