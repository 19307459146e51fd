"""The average over all of a finite device's well, from runs that drive many dipoles at once."""
