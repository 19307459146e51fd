"""The planar engine: a flat stack, exactly, with its materials as given."""
