"""Microstrip ports and their S-parameters."""
