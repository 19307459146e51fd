rule mesh:
    """gmsh builds the layer stack and the crystal, and meshes their surfaces."""
    output:
        mesh=session.cache.file("mesh", "{key}", ".msh"),
        receipt=session.receipt("mesh"),
    log:
        session.log("mesh"),
    resources:
        **session.resources("mesh"),
    shell:
        session.command("mesh")


rule voxelize:
    """meshio reads the surfaces, which become fill fractions and normals on a Yee grid."""
    input:
        ancient(session.inputs("voxelize")),
    output:
        voxels=session.cache.file("voxelize", "{key}"),
        receipt=session.receipt("voxelize"),
    log:
        session.log("voxelize"),
    # Ahead of further meshes, so that the first solve starts early.
    priority: session.priority("voxelize", 1)
    resources:
        **session.resources("voxelize"),
    shell:
        session.command("voxelize")
