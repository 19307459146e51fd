"""A simulation, its time loop, and when it stops."""
