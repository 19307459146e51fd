"""A device as layers and shapes, without a mesh."""
