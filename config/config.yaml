# The default study: how the radius of the holes changes the light that leaves a blue LED.
# It is sized for a laptop. config/publication.yaml is a finer study, for a GPU.
name: gan_square

stack:                           # bottom to top; the first and the last layer are half-spaces
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 500 nm}
  - {material: air}

crystal:
  lattice: square
  period: 400 nm
  radius: 120 nm
  depth: 200 nm
  count: 3                       # holes a side; `infinite` for a large LED

emitter:                         # averaged over the crystal's central cell
  depth: 300 nm
  wavelength: 460 nm
  fwhm: 25 nm

simulation:
  cell: 20 nm

sweep:
  crystal.radius: [100 nm, 130 nm, 160 nm]
