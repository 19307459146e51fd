"""The Yee grid, and a medium and its boundaries on it."""
