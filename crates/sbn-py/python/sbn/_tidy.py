"""Each command's main table, from its JSON."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ._result import Result

Row = dict[str, Any]


def _statistics(result: Result, block: Row) -> Iterator[Row]:
    for place, (role, actions) in enumerate(zip(result["roles"], result["actions"], strict=True)):
        rates = zip(actions, block["rate"][place], strict=True)
        rest = (key for key in ("amount", "efficiency", "alternation") if key in block)
        row = {"role": role, **{f"rate_{action}": rate for action, rate in rates}}
        yield row | {key: block[key][place] for key in rest}


def blocks(result: Result) -> pd.DataFrame:
    return pd.DataFrame(
        {"first_round": block["first_round"], "last_round": block["last_round"], **row}
        for block in result["blocks"]
        for row in _statistics(result, block)
    )


def rounds(result: Result) -> pd.DataFrame:
    return pd.DataFrame(
        {"scenario": scenario["name"], "round": block["last_round"], **row}
        for scenario in result["scenarios"]
        for block in scenario["rounds"]
        for row in _statistics(result, block)
    )


def scores(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result["results"], columns=["agent", "mean", "sd", "max"])


def trials(result: Result) -> pd.DataFrame:
    return result.frames["out"]


def estimates(result: Result) -> pd.DataFrame:
    def row(agent: Row, name: str, each: Row) -> Row:
        low, high = each.get("interval") or (None, None)
        own = {"estimate": each.get("estimate"), "standard_error": each.get("standard_error")}
        fit = {key: agent.get(key) for key in ("log_likelihood", "bic", "test_log_loss")}
        return {"agent": agent["agent"], "parameter": name, **own, "low": low, "high": high, **fit}

    return pd.DataFrame(
        row(agent, name, each)
        for agent in result["results"]
        for name, each in (agent["parameters"] or {"": {}}).items()
    )


def power(result: Result) -> pd.DataFrame:
    return pd.DataFrame(
        {key: size[key] for key in ("groups", "people")}
        | {key: each.get(key) for key in ("treatment", "effect", "power", "power_error")}
        | {"false_positives": size["false_positives"]}
        for size in result["sizes"]
        for each in size["comparisons"] or [{}]
    )


def profiles(result: Result) -> pd.DataFrame:
    def rows(point: Row) -> Iterator[Row]:
        at = {key: point[key] for key in ("precision", "temperature", "crossing") if key in point}
        for place, player in enumerate(result["players"]):
            own: Any = (result["actions"][place], point["profile"][place])
            sets: Any = (
                zip(result["infosets"][place], *own, strict=True)
                if "infosets" in result
                else [(1, *own)]
            )
            for infoset, actions, chances in sets:
                for action, chance in zip(actions, chances, strict=True):
                    yield at | {
                        "player": player,
                        "infoset": infoset,
                        "action": action,
                        "probability": chance,
                    }

    points = result.get("points") or result.get("solutions") or [result.to_dict()]
    return pd.DataFrame(row for point in points for row in rows(point))


def built_in_games(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result["games"])
