"""A study as a graph of tasks: one for each Snakemake job. Equal keys are one task."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version

from outcouple.workflow.cache.code_key import code_key
from outcouple.workflow.cache.store import RUNS, Cache, content_key
from outcouple.workflow.engines.interface import Recipe
from outcouple.workflow.pipeline.tasks import GEOMETRY, PUBLISHING, STAGES, Task, deal_solves, shared
from outcouple.workflow.search.findings import Findings
from outcouple.workflow.stages.files import geometry_chain
from outcouple.workflow.study import Design, Spec, Study, fingerprint, resolve_materials
from outcouple.workflow.study.study import design_as_json

SEARCH = "search"  # the folder of the cache with the designs that each round chose
_MOST_FITS_DRAWN = 20


class Graph:
    def __init__(
        self,
        study: Study,
        recipes: Mapping[str, Recipe],
        failed: Mapping[str, str] = {},
        given_up: Collection[str] = (),
        aside: Sequence[Design] = (),
        findings: Findings | None = None,
        choices: Collection[str] = (),
    ) -> None:
        """Both are by the design's name. Of a design that `failed`, only the cause is published.

        The runs that are `given_up` stay in the cache, as they are why their designs have another engine.
        A search solves some designs `aside`, without a row, and keeps its `choices` of designs in the cache.
        Until its `findings` are finished, only the tables are published.
        """
        self.aside, self.findings, self.choices = aside, findings, choices
        self.study, self.recipes, self.failed, self.given_up = study, recipes, failed, given_up
        self.tasks: dict[str, dict[str, Task]] = {stage: {} for stage in STAGES}
        self._solves: dict[str, Task] = {}
        # The last part of each design. What it needs are parts too, and not the jobs that they share.
        self.powers = {
            design.name: self._design_parts(design, recipes[design.name])
            for design in (*study.designs, *aside)
            if design.name not in failed
        }
        self._job_of: dict[tuple[str, str], Task] = {}
        self._add_design_jobs()
        for task in self._publishing():
            self._add(task)

    def without(self, failed: Mapping[str, str]) -> "Graph":
        """With these designs failed too."""
        search = self.aside, self.findings, self.choices
        return Graph(self.study, self.recipes, {**self.failed, **failed}, self.given_up, *search)

    @property
    def is_last(self) -> bool:
        """Otherwise it is a round of a search."""
        return not self.findings or self.findings.is_finished

    @property
    def warnings(self) -> list[str]:
        found = [design.spec.emitter.emission.warnings for design in self.study.designs]
        found += [recipe.warnings for recipe in self.recipes.values()]
        return list(dict.fromkeys(warning for own in found for warning in own))

    def job_of(self, part: Task) -> Task:
        return self._job_of.get((part.stage, part.key), part)

    def entries(self) -> dict[str, list[str]]:
        """The keys of all that this study keeps in the cache."""
        keys = {
            stage: list(dict.fromkeys(own.key for task in tasks.values() for own in (task, *task.parts)))
            for stage, tasks in self.tasks.items()
        }
        runs = {run.key for task in self._solves.values() for run in task.runs}
        search = {SEARCH: sorted(self.choices)} if self.choices else {}
        return keys | {RUNS: sorted({*runs, *self.given_up})} | search

    def pending(self, cache: Cache) -> set[Task]:
        """What must run. A mesh or a voxel file is rebuilt only if something that must run reads it."""
        pending: set[Task] = set()
        read: set[Task] = set()
        for stage in reversed(STAGES):
            for task in reversed(self.tasks[stage].values()):
                wanted = task in read or stage not in GEOMETRY
                if wanted and not cache.holds(stage, task.key, checksums=task in read or stage in PUBLISHING):
                    pending.add(task)
                    read.update(task.needs)
        return pending

    def _add(self, task: Task) -> Task:
        return self.tasks[task.stage].setdefault(task.key, task)

    def _design_parts(self, design: Design, recipe: Recipe) -> Task:
        solves: list[Task] = []
        geometry: dict[Task, None] = {}
        for group in recipe.groups:
            needs: tuple[Task, ...] = ()
            for file in geometry_chain(group.needs):
                needs = (self._add(Task(file.stage, file.key, file, needs, design, file.cells)),)
            geometry |= dict.fromkeys(needs)
            solve = Task(
                "solve", group.key, group.runs, needs, design, runs=group.runs, structure=group.structure
            )
            solves.append(self._solves.setdefault(group.key, solve))
        needs, parameters = (*solves, *geometry), list(design.parameters.items())
        key = content_key(
            design.name, parameters, fingerprint(design.spec), [task.key for task in needs], _code("powers")
        )
        return Task("powers", key, {"design": design_as_json(design), "recipe": recipe}, needs, design)

    def _add_design_jobs(self) -> None:
        """Designs whose solves share a job share the one for their powers too."""

        def add(parts: list[Task]) -> None:
            job = self._add(shared(parts, (self.job_of(need) for part in parts for need in part.needs)))
            self._job_of |= {(part.stage, part.key): job for part in parts}

        for parts in deal_solves(self._solves.values()):
            add(parts)
        hands = defaultdict(list)
        for task in self.powers.values():
            is_brief = all(need.cost and need.cost.shares_job for need in task.needs)
            hands[self.job_of(task.needs[-1]) if is_brief else task].append(task)
        for parts in hands.values():
            add(parts)

    def _publishing(self) -> list[Task]:
        study, listed = self.study, {design.name for design in self.study.designs}
        powers = {name: task for name, task in self.powers.items() if name in listed}
        keys = {name: task.key for name, task in powers.items()}
        findings = self.findings and self.findings.model_dump()
        work = {
            "name": study.name,
            "text": study.text,
            "figures": study.figures,
            "designs": [design_as_json(design) for design in study.designs],
            "powers": keys,
            "failed": self.failed,
            "skipped": (skipped := [asdict(design) for design in study.skipped]),
            "findings": findings,
        }
        needs = tuple(self.tasks["powers"].values())
        key = content_key(
            study.name,
            list(keys.items()),
            self.failed,
            skipped,
            findings,
            version("outcouple"),
            _code("tables"),
        )
        tables = Task("tables", key, work, needs)
        if not self.is_last:
            return [tables]
        exports_key = content_key(key, fingerprint(study.exports), _code("exports"))
        exports = Task("exports", exports_key, {**work, "exports": study.exports}, (tables, *needs))
        drawings = tuple(self._drawings(work, key, powers))
        drawn = [task.key for task in drawings]
        key = content_key(drawn, _code("figures"))
        figures = Task("figures", key, {"name": study.name, "drawings": drawn}, (tables, *drawings))
        key = content_key(drawn, study.text, _code("report"))
        report = Task("report", key, {**work, "drawings": drawn}, (tables, *drawings, *needs))
        return [tables, exports, *drawings, figures, report]

    def _drawings(
        self, work: Mapping[str, object], study_key: str, powers: Mapping[str, Task]
    ) -> Iterator[Task]:
        """The sweep's comes first. A design is drawn once it is solved, unless only the best are drawn."""
        designs, options = self.study.designs, self.study.figures
        look = fingerprint(options), _code("draw")
        places = options.designs if len(designs) > options.designs else 0
        needs = tuple(self.tasks["powers"].values())
        yield (sweep := Task("draw", content_key(study_key, look), {**work, "places": places}, needs))
        own: dict[str, object]
        for place in range(places):
            own = {"figures": options, "sweep": sweep.key, "place": place}
            yield Task("draw", content_key(sweep.key, place), own, (sweep,))
        for task in powers.values() if len(designs) <= options.designs else ():
            assert task.design
            own = {"figures": options, "design": design_as_json(task.design), "powers": task.key}
            yield Task("draw", content_key(task.key, look), own, (self.job_of(task),), task.design)
        fits: dict[str, tuple[str, Spec]] = {}
        for design in (design for design in designs if self.recipes[design.name].fits_materials):
            for name, fit in resolve_materials(design.spec).items():
                if fit.is_fitted and len(fits) < _MOST_FITS_DRAWN:
                    key = content_key(name, fit.source, repr(fit.material), fit.target.tobytes().hex())
                    fits.setdefault(key, (name, design.spec))
        if fits:
            own = {"figures": options, "materials": list(fits.values())}
            yield Task("draw", content_key(list(fits), look), own)


def _code(stage: str) -> str:
    return code_key(f"outcouple.workflow.stages.{stage}")
