"""A scene's surfaces, through gmsh."""
