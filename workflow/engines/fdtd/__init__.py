"""The FDTD engine: dipoles in a finite structure, and plane waves on a unit cell."""
