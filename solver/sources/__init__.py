"""Currents and plane waves, and the drive that they become."""
