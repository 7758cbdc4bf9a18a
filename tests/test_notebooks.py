"""The notebooks run, and are stored with their outputs."""

import re

import nbformat
import pytest
from support import ROOT

from notebooks.refresh import execute_notebook

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PARTS = ["Claim", "Derivation", "Numerical picture", "Certificate", "Conclusion"]


def collect_outputs(cells):
    """For each cell of code: the kinds of its outputs, and the verdicts in them."""
    return [
        [
            (
                output.get("name") or sorted(output.data),
                re.findall(
                    r"\*\*(Proved|Refuted|Undecided)", output.get("data", {}).get("text/markdown", "")
                ),
            )
            for output in cell.outputs
        ]
        for cell in cells
        if cell.cell_type == "code"
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_its_five_parts_and_clean_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert re.findall(r"^## (.*)", prose, re.MULTILINE) == PARTS
    for link in re.findall(r"\]\(([^)#]+)", prose):
        assert (path.parent / link).exists(), link
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert [output for output in outputs if output.get("data", {}).pop("image/png", None)]
    assert not re.search(r"/(home|tmp|work|Users|usr|var)/|site-packages|:\\\\Users|stderr", str(outputs))


def test_the_notebooks_run_and_give_their_stored_verdicts(tmp_path):
    """They share a kernel, so that the libraries load once. Each starts with no names defined."""
    reset = "%reset -f"
    cells = [
        cell
        for path in NOTEBOOKS
        for cell in (nbformat.v4.new_code_cell(reset), *nbformat.read(path, as_version=4).cells)
        if cell.cell_type == "code"
    ]
    for k, cell in enumerate(cells):
        cell.id = str(k)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "all.ipynb")
    assert len(NOTEBOOKS) >= 7
    assert collect_outputs(execute_notebook(tmp_path / "all.ipynb").cells) == collect_outputs(cells)
