"""The notebook and the manual run."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read("docs/plan-an-experiment.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert sum("<table" in page and "<svg" in page for page in pages) >= 3


def test_the_manual_runs():
    blocks = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), flags=re.S)
    names = {}
    exec("\n".join(blocks), names)
    assert names["by_payoff"].shape == names["solver"].payoffs.shape
