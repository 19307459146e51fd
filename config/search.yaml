# The best hexagonal crystal for a thin-film blue LED on silver, what its errors of etching cost, and its mask.
# For a GPU.
name: search

materials:
  GaN: {n: 2.47, k: 0.002}   # with the loss of a doped film

stack:
  - {material: Ag}
  - {name: film, material: GaN, thickness: 700 nm}
  - {material: air}

crystal: {lattice: hexagonal, count: infinite}

emitter:
  depth: 595 nm
  wavelength: 450 nm
  fwhm: 25 nm

objective: top

optimize:
  designs: 100
  vary:
    crystal.period: {from: 200 nm, to: 600 nm}
    crystal.fill_factor: {from: 0.15, to: 0.6}
    crystal.depth: {from: 60 nm, to: 300 nm}
  constraints: {feature: 80 nm, wall: 50 nm, aspect_ratio: 2}

tolerances:
  crystal.radius: 5 nm
  crystal.depth: 10 nm

figures: {designs: 3}

exports:
  designs: 1
  mask: {die: 300 um}
