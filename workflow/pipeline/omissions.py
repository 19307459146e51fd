"""What a run leaves out: designs that cannot be built, keys that no engine reads, and a namesake's tables."""

from collections import defaultdict

from outcouple.workflow.cache.pruning import namesakes
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.engines import engine_of
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.study import Design
from outcouple.workflow.study.dotted_keys import fetch


def skipped_lines(graph: Graph, most: int) -> list[str]:
    skipped = graph.study.skipped
    lines = [f"Skipped ({design.name}): {design.cause}" for design in skipped[:most]]
    return lines + [f"Skipped: {len(skipped) - most:,} more."] * (len(skipped) > most)


def unused_keys_note(graph: Graph) -> list[str]:
    """One line, or none. It names the keys that the study itself sets."""
    designs: dict[str, list[Design]] = defaultdict(list)
    for design in graph.study.designs:
        designs[graph.recipes[design.name].engine].append(design)
    total, parts = len(graph.study.designs), []
    for name, own in designs.items():
        engine = engine_of(graph.recipes[own[0].name])
        if keys := dict.fromkeys(key for d in own for key in engine.unused_keys(d.spec) if _sets(d, key)):
            share = f" ({len(own):,} of {total:,} designs)" * (len(own) < total)
            parts.append(f"unused by the {name} engine{share}: {', '.join(keys)}")
    return [f"Note: {'; '.join(parts)}."] * bool(parts)


def namesake_warning(graph: Graph, cache: Cache) -> list[str]:
    """One line, or none."""
    study = graph.study
    others = [str((cache.out / place).resolve()) for place in namesakes(cache, study.name, study.path)]
    return [
        f"Warning: {', '.join(others)} has the name '{study.name}' too, and the two replace each other's "
        "tables and figures. The solves of both are kept. Give each a 'name' of its own."
    ] * bool(others)


def _sets(design: Design, key: str) -> bool:
    return fetch(design.source.data, tuple(key.split("."))) is not None
