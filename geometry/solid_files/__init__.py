"""The user's own solids, as closed surfaces of triangles."""
