"""From a design to its grids and runs, and from the runs' powers to tables. Lengths are in nm."""
