# Radius and depth of a square crystal on a blue LED, at the resolution of a paper. For a GPU.
name: publication

stack:
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 500 nm}
  - {material: air}

crystal:
  lattice: square
  period: 400 nm
  radius: 120 nm
  depth: 200 nm
  count: 7

emitter:
  depth: 300 nm
  wavelength: 460 nm
  fwhm: 25 nm

simulation:
  cell: 12.5 nm

sweep:
  crystal.radius: [100 nm, 130 nm, 160 nm]
  crystal.depth: [100 nm, 175 nm, 250 nm]
