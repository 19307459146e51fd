# The default study: which holes get the most light out of a thin blue LED, in a small crystal and in an endless one?
# It is sized for a laptop. config/publication.yaml is a finer study, for a GPU.
name: gan_square

materials:
  GaN: {n: 2.45, k: 0.005}       # the film's loss decides how far guided light gets

stack:                           # bottom to top; the first and the last layer are half-spaces
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 250 nm}
  - {material: air}

crystal:
  lattice: square
  period: 400 nm
  radius: 150 nm
  depth: 160 nm
  count: 3                       # holes per side

emitter:                         # averaged over the crystal's central cell
  depth: 200 nm
  wavelength: 460 nm
  fwhm: 25 nm

simulation:
  cell: 20 nm                    # of FDTD, which solves the finite crystal
  accuracy: 5%                   # of RCWA, which solves the infinite one

objective: enhancement

sweep:
  crystal.radius: [90 nm, 120 nm, 150 nm]
  crystal.count: [3, infinite]
