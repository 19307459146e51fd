# A deep-UV flip chip. It is drawn as grown, so its light leaves downwards, through the wafer's back.
# Its wells emit much of their light sideways. How much of that does a patterned wafer turn?
name: deep_uv_flip_chip

materials:
  AlGaN: {n: 2.6, k: 0.001}

stack:                           # bottom to top
  - {material: air}
  - {name: wafer, material: sapphire, thickness: 430 um}
  - {name: buffer, material: AlN, thickness: 1 um}
  - {name: n-AlGaN, material: AlGaN, thickness: 1200 nm}
  - {name: p-AlGaN, material: AlGaN, thickness: 50 nm}
  - {name: p-GaN, material: GaN-UV, thickness: 10 nm}      # the contact layer, which absorbs strongly here
  - {name: mirror, material: Al}

crystal:                         # pits in the wafer's face, which the buffer fills as it grows
  layer: wafer
  fill: AlN
  lattice: triangular
  period: 250 nm
  fill_factor: 0.4
  depth: 150 nm
  count: infinite

emitter:
  layer: n-AlGaN
  depth: 15 nm
  wavelength: 275 nm
  fwhm: 11 nm
  orientation: {vertical: 0.6}   # the share of dipoles along z, which grows with the wells' aluminium
  iqe: 0.5

objective: bottom_eqe

designs:
  - {name: flat, crystal: null}
  - {name: pits}
  - {name: voids, crystal.fill: air}   # the buffer closes over the pits instead
