"""Predict how people play repeated games.

Each command of `sbn` is a function here, with the same name, options and numbers:

>>> import sbn
>>> list(sbn.evaluate("technion", agents=["hmp"], seed=7).to_pandas().columns)
['agent', 'mean', 'sd', 'max']
"""

from . import hmm, qre
from ._agent import Agent, Parameter, Seen, Setting
from ._commands import agents, datasets, design, economy, evaluate, fit, import_, simulate
from ._native import Error, __version__
from ._result import Result

__all__ = [
    "Agent",
    "Error",
    "Parameter",
    "Result",
    "Seen",
    "Setting",
    "__version__",
    "agents",
    "datasets",
    "design",
    "economy",
    "evaluate",
    "fit",
    "hmm",
    "import_",
    "qre",
    "simulate",
]
