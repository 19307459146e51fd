"""Parameters to solids, surfaces and fill fractions on a Yee grid."""
