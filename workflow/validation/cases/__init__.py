"""One file for each case. Each uses only the public API, so it serves as an example."""
