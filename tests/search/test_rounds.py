"""A search through Snakemake, as a user runs it."""

import os
import signal

import pandas as pd
from pipeline import OUTCOUPLE, call, run, solved_runs, start, wait_for

from outcouple.solver import Execution
from outcouple.workflow.cache.store import Cache, writing
from outcouple.workflow.enhancement.result_file import write_powers
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline import rounds
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.pipeline.planning import plan_study

STUDY = """\
name: cavity
materials: {GaN: {n: 2.45}, metal: {n: 0.1, k: 2.5}}
stack: [{material: metal}, {name: film, material: GaN, thickness: 240 nm}, {material: air}]
emitter: {wavelength: 460 nm}
figures: {formats: png, dpi: 50, designs: 0}
optimize: {designs: 12, round: 5, vary: {emitter.depth: {from: 60 nm, to: 140 nm}}}
tolerances: {emitter.depth: 3 nm}
"""


def test_a_killed_search_goes_on_and_so_does_a_larger_budget(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    process = start([*OUTCOUPLE, "run", "study.yaml", "--cores", "1"], tmp_path)
    wait_for(lambda: len(solved_runs(tmp_path)) > 10, process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    before, folder = solved_runs(tmp_path), tmp_path / "results/cavity"
    assert "only a round" in (folder / "summary.txt").read_text()

    (tmp_path / "study.yaml").write_text(STUDY.replace("designs: 12", "designs: 14"))
    said = run(tmp_path, "--until", "tables").stdout
    assert solved_runs(tmp_path).items() > before.items()
    designs, tried, yields = (
        pd.read_csv(folder / f"{n}.csv") for n in ("enhancement", "search", "tolerances")
    )
    best = designs.set_index("rank").loc[1]
    assert len(designs) == 14 and list(tried["round"]) == [1] * 10 + [2] * 4 + [3]
    assert best.top == designs.top.max() and best.design == tried.design.iloc[-1] == yields.design[0]
    assert yields.percentile_5[0] < yields["mean"][0] < best.top
    assert "The search tried 14 designs" in said and "5th percentile" in said
    for name in ("search_progress", "around_emitter_depth_nm", "tolerances"):
        assert (folder / f"figures/{name}.png").is_file()

    assert "Freed" in call([*OUTCOUPLE, "cache", "prune"], tmp_path).stdout
    assert "Nothing to be done" in run(tmp_path).stdout


def test_only_finalists_are_handed_to_a_later_engine(tmp_path, monkeypatch):
    (tmp_path / "study.yaml").write_text(STUDY.replace("designs: 12", "designs: 3").split("tolerances")[0])
    offered, cache = [], Cache(tmp_path)
    monkeypatch.setattr(rounds, "handed_over", lambda graph, _: offered.extend(graph.recipes) or graph)
    graph = plan_study(tmp_path / "study.yaml")
    after = rounds.course_of(graph, cache, Machine(1))
    graph = after(graph)
    for task in graph.powers.values():
        with writing(path := cache.file("powers", task.key)) as partial:
            write_powers(partial, solve_design(task.design, tmp_path / "runs", Execution("cpu")), [])
        cache.seal("powers", task.key, [path])
    assert len(graph.powers) == 3 and not offered
    after(graph)
    assert offered and all(name.endswith(("_final", "_again")) for name in offered)
