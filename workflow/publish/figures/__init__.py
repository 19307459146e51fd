"""A study's figures. docs/figures.md describes them, and `drawing.py` is the way in."""
