"""Files named by what they depend on, with their receipts and locks."""
