import math
import shutil
import string
import subprocess

import pytest

from outcouple.workflow.publish.latex import escape, latex_table

NAMES = [string.punctuation, r"\input{other}", "[1pt] *", "^^5cbye", "α-Al₂O₃ é ç µm 光", "two\n\nlines"]


def row(name, value=1.2345, error=0.056, converged=True):
    numbers = {"enhancement": value, "enhancement_error": error, "extraction": value / 10, "purcell": value}
    return {
        "design": name,
        "crystal.radius_nm": 120.0,
        **numbers,
        "converged": converged,
        "crystal_size": "finite",
    }


def test_a_row_has_its_unit_its_error_and_its_marks():
    table = latex_table([row("a", converged=False)], ["crystal.radius_nm"])
    assert r"Radius (nm) & Enhancement & Extraction (\%)" in table
    assert r"120 & $1.234 \pm 0.056^\dagger$ & 12.3 &" in table
    assert "Not converged" in table and "not an infinite one" in table


def test_a_failed_design_has_no_numbers():
    assert r"b & failed & -- & -- \\" in latex_table([row("a"), row("b", math.nan, math.nan, False)], [])


def test_text_is_escaped():
    assert escape(r"\input{a_b} 5% & é") == r"\textbackslash{}input\{a\_b\} 5\% \& \'{e}"
    assert all(escape(name).isascii() and "\n" not in escape(name) for name in NAMES)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
@pytest.mark.parametrize("copies", [1, 20])
def test_the_table_compiles(tmp_path, copies):
    rows = [row(name, converged=False) for name in NAMES] * copies
    (tmp_path / "table.tex").write_text(latex_table(rows, []))
    paper = (
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
