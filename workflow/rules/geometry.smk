rule mesh:
    """gmsh builds the layer stack and the crystal, and meshes their surfaces."""
    output:
        mesh=study.cache.file("mesh", "{key}"),
        receipt=study.receipt("mesh"),
    log:
        study.log("mesh"),
    resources:
        **study.resources("mesh"),
    params:
        command=study.command("mesh"),
        doing=study.message("mesh"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB


rule voxelize:
    """meshio reads the surfaces, which become fill fractions and normals on a Yee grid."""
    input:
        ancient(study.inputs("voxelize")),
    output:
        voxels=study.cache.file("voxelize", "{key}"),
        receipt=study.receipt("voxelize"),
    log:
        study.log("voxelize"),
    # Ahead of further meshes, so that the first solve starts early.
    priority: study.priority("voxelize", 1)
    resources:
        **study.resources("voxelize"),
    params:
        command=study.command("voxelize"),
        doing=study.message("voxelize"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB
