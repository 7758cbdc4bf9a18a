"""Run the notebooks, or those named as arguments, and store their outputs without timings or versions."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient


def execute_notebook(path: Path) -> nbformat.NotebookNode:
    """The notebook with fresh outputs. The files that it writes go to a temporary directory."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as directory:
        NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True).execute(
            cwd=directory
        )
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb"))):
        nbformat.write(execute_notebook(path), path)
        print(f"refreshed {path.name}")
