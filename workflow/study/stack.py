"""The `stack:` section: layers, and blocks of layers that repeat."""

from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag, TypeAdapter

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.field_types import KeyFault, Name, Section, Size, within
from outcouple.workflow.study.limits import MAX_LAYERS


class Layer(Section):
    """One layer of the stack."""

    name: Name | None = None
    """How sweeps and results refer to it; by default its material."""
    material: Name
    thickness: Size | None = None
    """Left out for the first and the last layer, which are half-spaces."""
    coherent: bool | None = None
    """Whether light interferes across it. By default it does, up to 100 wavelengths."""


def is_block(entry: object) -> bool:
    return isinstance(entry, dict) and ("repeat" in entry or "layers" in entry)


def _not_a_block(entry: object) -> object:
    if is_block(entry):
        raise ValueError("a repeated block cannot hold another. Write the inner one's layers out")
    return entry


class Block(Section):
    """Layers that repeat, such as the pairs of a Bragg mirror."""

    name: Name | None = None
    """How sweeps refer to the block."""
    repeat: Annotated[int, within(0, MAX_LAYERS)]
    layers: Annotated[
        tuple[Annotated[Layer, BeforeValidator(_not_a_block)], ...],
        Field(min_length=1, max_length=MAX_LAYERS),
    ]
    """One period, bottom to top. The copies of a layer named `well` are `well_1`, `well_2` and so on."""

    def unrolled(self) -> list[Layer]:
        return [
            layer.model_copy(update={"name": f"{layer.name}_{copy}"}) if layer.name else layer
            for copy in range(1, self.repeat + 1)
            for layer in self.layers
        ]


Entry = Annotated[
    Annotated[Layer, Tag("[layer]")] | Annotated[Block, Tag("[block]")],
    Discriminator(lambda entry: "[block]" if is_block(entry) else "[layer]"),
]


@cache
def _reader() -> TypeAdapter[tuple[Layer | Block, ...]]:
    return TypeAdapter(Annotated[tuple[Entry, ...], Field(max_length=MAX_LAYERS)])


def read_entries(written: Any) -> tuple[Layer | Block, ...]:
    return _reader().validate_python(written)


def has_blocks(written: object) -> bool:
    return isinstance(written, list | tuple) and any(map(is_block, written))


def unroll(written: Any) -> Any:
    """The stack with every block written out."""
    if not has_blocks(written):
        return written
    entries = read_entries(written)
    blocks = {index: entry for index, entry in enumerate(entries) if isinstance(entry, Block)}
    for index in {0, len(entries) - 1} & blocks.keys():
        side = "above" if index else "below"
        remedy = f"the first and the last layer are half-spaces, and cannot repeat. Add one {side} this block"
        raise KeyFault((index, "repeat"), remedy)
    sizes = {index: block.repeat * len(block.layers) for index, block in blocks.items()}
    if (total := len(entries) - len(blocks) + sum(sizes.values())) > MAX_LAYERS:
        remedy = f"the stack has {total:,} layers, more than the limit of {MAX_LAYERS}. Use fewer"
        raise KeyFault((max(sizes, key=sizes.__getitem__), "repeat"), remedy)
    return [
        layer for entry in entries for layer in (entry.unrolled() if isinstance(entry, Block) else [entry])
    ]


def written_places(written: Any) -> list[KeyPath]:
    """For each layer of a valid stack, where in the written one it stands."""
    places: list[KeyPath] = []
    for index, entry in enumerate(read_entries(written)):
        if isinstance(entry, Block):
            places += [(index, "layers", inner) for inner in range(len(entry.layers))] * entry.repeat
        else:
            places.append((index,))
    return places
