"""The memory and the loops of one slab, on the CPU or a GPU."""
