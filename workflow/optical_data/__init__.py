"""Optical data: n,k tables, emission spectra, the material library and pole fits. Lengths are in nm."""
