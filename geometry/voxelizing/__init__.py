"""From surfaces to fill fractions and normals on a Yee grid."""
