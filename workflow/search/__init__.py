"""The search for the best design, and what errors of fabrication cost it."""
