# How a finite crystal approaches an infinite one. For a GPU.
name: crystal_size

materials:
  GaN: {n: 2.45, k: 0.005}

stack:
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 500 nm}
  - {material: air}

crystal:
  lattice: square
  period: 400 nm
  radius: 120 nm
  depth: 200 nm
  count: infinite

emitter:
  depth: 300 nm
  wavelength: 460 nm
  fwhm: 25 nm

simulation:
  cell: 20 nm                    # for the finite crystals; the infinite one needs no grid

sweep:
  crystal.count: [3, 5, 9, 15, 25, infinite]
