"""The RCWA engine: an infinite crystal, with its materials as given."""
