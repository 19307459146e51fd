# Period and radius of an infinite crystal on a thin-film LED on silver. For a GPU.
name: crystal_map

materials:
  GaN: {n: 2.45, k: 0.003}       # in a large LED, the film's loss limits how far guided light gets

stack:
  - {name: mirror, material: Ag}
  - {name: film, material: GaN, thickness: 350 nm}
  - {material: air}

crystal:
  lattice: square
  period: 400 nm
  radius: 100 nm
  depth: 150 nm
  count: infinite

emitter:
  depth: 230 nm
  wavelength: 460 nm
  fwhm: 25 nm

sweep:
  crystal.period: {from: 280 nm, to: 460 nm, step: 60 nm}
  crystal.radius: {from: 60 nm, to: 135 nm, step: 25 nm}
