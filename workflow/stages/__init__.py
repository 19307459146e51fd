"""One file for each rule: what its job does."""
