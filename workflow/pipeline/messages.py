"""What Snakemake says of each job as it starts."""

from outcouple.workflow.pipeline.tasks import Task

_DOINGS = {
    "mesh": "Meshing the device with gmsh",
    "voxelize": "Voxelizing the device on {cells:,} cells",
    "solve": "Solving the {structure}",
    "powers": "Summing the powers and their error bars",
    "draw": "Drawing the figures",
    "tables": "Writing the tables",
    "exports": "Writing the files for other tools",
    "figures": "Gathering the figures",
    "report": "Writing the report",
}
_STRUCTURES = {"crystal": "patterned LED", "flat": "flat LED", "bulk": "dipoles in the bulk"}


def message_of(task: Task) -> str:
    """Work that designs share is named by the first that needs it."""
    names = list(dict.fromkeys(part.design.name for part in task.parts if part.design))
    structures = dict.fromkeys(_STRUCTURES[part.structure] for part in task.parts if part.structure)
    doing = _DOINGS[task.stage].format(cells=task.cells, structure=" and the ".join(structures))
    if task.stage == "solve" and (cost := task.parts[0].cost) and cost.cells:
        doing += f" on {cost.cell_nm:.3g} nm cells"
    if not names and task.stage == "draw" and isinstance(work := task.work, dict):
        whose = f"the design of rank {work['place'] + 1}" if "place" in work else "the sweep"
        return f"{doing} of {'the materials' if 'materials' in work else whose}"
    if not names:
        return doing
    more = len(names) - 1
    return f"{doing} for {names[0]}" + f" and {more} more design{'s' * (more > 1)}" * bool(more)
