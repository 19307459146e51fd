"""A design against its flat LED, on whichever engine solves it."""
