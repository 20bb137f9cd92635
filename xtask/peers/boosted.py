"""Black-box yardstick for next-choice prediction: boosted trees on features of the past.

Usage: boosted.py TRAIN.csv TEST.csv, or boosted.py TRIALS.csv for five folds (subject mod 5).
Columns: subject, round, action, payoff; optionally episode, match, other_action.
Needs pandas and scikit-learn. Prints the mean log loss.
"""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

Array = Any
RATES = np.array([1, 0.5, 0.25, 0.1, 0.03])


def features(trials: pd.DataFrame, actions: list[str]) -> tuple[Array, Array]:
    """One row per trial, computed from earlier rounds of the same episode only."""
    keys = [c for c in ("subject", "episode") if c in trials]
    trials = trials.sort_values(keys + ["round"])
    run, step = trials.groupby(keys).ngroup().to_numpy(), trials.groupby(keys).cumcount().to_numpy()
    n, m = run.max() + 1, len(actions)

    def grid(values: Array) -> Array:
        out = np.zeros((n, step.max() + 1), values.dtype)
        out[run, step] = values
        return out

    code = {a: i for i, a in enumerate(actions)}
    own, payoff = grid(trials.action.map(code).to_numpy(int)), grid(trials.payoff.to_numpy(float))
    other = (
        grid(trials.other_action.map(code).fillna(0).to_numpy(int))
        if "other_action" in trials
        else np.zeros_like(own)
    )
    value, habit, belief = np.zeros((3, n, m, 5))
    count, total, best, worst = np.zeros((4, n, m))
    switching, streak, recent, every, rows = (
        np.zeros((n, 5)),
        np.zeros(n),
        np.zeros((n, 8)),
        np.arange(n),
        [],
    )
    for t in range(own.shape[1]):
        seen = count > 0
        top, bottom = np.where(seen, best, -1e300).max(1), np.where(seen, worst, 1e300).min(1)
        span = np.where(top > bottom, top - bottom, 1)
        mean = total / np.maximum(count, 1)
        summary = np.dstack([value, mean, best, worst])
        gaps = (
            (summary[:, 1:] - summary[:, :1])
            / span[:, None, None]
            * (seen[:, 1:] & seen[:, :1])[..., None]
        )
        parts = [
            np.full(n, t),
            gaps,
            habit,
            belief,
            switching,
            streak,
            recent,
            count,
            np.log(span),
            mean[:, 0],
        ]
        rows.append(np.column_stack([p.reshape(n, -1) for p in parts]))
        a, x = own[:, t], payoff[:, t]
        known = seen[every, a]
        value[every, a] = np.where(
            known[:, None], value[every, a] + RATES * (x[:, None] - value[every, a]), x[:, None]
        )
        best[every, a] = np.where(known, np.maximum(best[every, a], x), x)
        worst[every, a] = np.where(known, np.minimum(worst[every, a], x), x)
        count[every, a] += 1
        total[every, a] += x
        habit += RATES * (np.eye(m)[a][..., None] - habit)
        belief += RATES * (np.eye(m)[other[:, t]][..., None] - belief)
        switched = (a != own[:, t - 1]) & (t > 0)
        switching += RATES * (switched[:, None] - switching)
        streak = np.where(switched, 1, streak + 1)
        recent = np.column_stack([1 + 2 * a + (x >= total.sum(1) / (t + 1)), recent[:, :-1]])
    in_match = trials.groupby(keys + ["match"]).cumcount() if "match" in trials else step
    return np.column_stack([np.stack(rows, 1)[run, step], in_match]), own[run, step]


def losses(train: pd.DataFrame, test: pd.DataFrame) -> Array:
    actions = sorted(train.action.unique())
    model = HistGradientBoostingClassifier(
        max_iter=300,
        learning_rate=0.04,
        min_samples_leaf=200,
        max_leaf_nodes=15,
        early_stopping=True,
        random_state=0,
    )
    model.fit(*features(train, actions))
    x, y = features(test, actions)
    return -np.log(model.predict_proba(x)[np.arange(len(y)), y])


if __name__ == "__main__":
    tables = [pd.read_csv(path) for path in sys.argv[1:]]
    first = tables[0]
    splits = (
        [tables]
        if len(tables) == 2
        else [(first[first.subject % 5 != k], first[first.subject % 5 == k]) for k in range(5)]
    )
    print(json.dumps({"log_loss": np.concatenate([losses(*split) for split in splits]).mean()}))
