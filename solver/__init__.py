"""A general FDTD solver."""
