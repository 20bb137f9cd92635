"""Agents for the tests, in a module that workers can import."""

import numpy as np
import sbn


class Delta(sbn.Agent):
    """The delta rule again, so that the built-in one can check it."""

    name = "my-delta"
    parameters = {
        "precision": sbn.Parameter(1, 0.001, 100, log=True, varies=True),
        "rate": sbn.Parameter(0.2),
    }

    def __init__(self, setting, precision, rate):
        self.precision, self.rate = precision, rate
        self.values = np.full((setting.count, setting.actions), setting.mean_payoff or 0.0)

    def policy(self):
        odds = np.exp(self.precision[:, None] * (self.values - self.values.max(1, keepdims=True)))
        return odds / odds.sum(1, keepdims=True)

    def learn(self, seen):
        taken = np.arange(len(seen.action)), seen.action
        self.values[taken] += self.rate * (seen.payoff - self.values[taken])


class Believer(sbn.Agent):
    """Stochastic fictitious play, which checks each channel against the tables as it goes."""

    needs = ("forgone", "own-table", "others-actions")

    def __init__(self, setting):
        self.table, self.rounds = setting.own_table, 1
        self.totals = np.tile(self.table.mean(0), (setting.count, 1))

    def policy(self):
        odds = np.exp(self.totals / self.rounds)
        return odds / odds.sum(1, keepdims=True)

    def learn(self, seen):
        assert (seen.forgone == self.table[seen.others_actions]).all()
        assert seen.others_payoffs is None
        self.totals += seen.forgone
        self.rounds += 1
