"""One solve over several slabs, devices and MPI ranks."""
