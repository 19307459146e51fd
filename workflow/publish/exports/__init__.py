"""Files for other tools: the far field, its photometry and the mask."""
