# A thin-film LED: the substrate is gone, and the p side lies on a silver mirror. For a GPU.
# The sweep moves the well through the mirror's standing wave, which matters as much as the crystal does.
name: thin_film

materials:
  GaN: {n: 2.45, k: 0.002}       # the library's GaN is clear; a real film has some loss

stack:
  - {name: mirror, material: Ag}
  - {name: p-GaN, material: GaN, thickness: 100 nm}
  - {name: n-GaN, material: GaN, thickness: 400 nm}
  - {material: air}

crystal:
  lattice: hexagonal
  period: 400 nm
  radius: 130 nm
  depth: 200 nm
  sidewall_angle: 6 deg          # a dry etch narrows the holes on the way down
  count: 5                       # `infinite` for a large LED

emitter:
  depth: [385 nm, 395 nm]        # two wells, just above the p-GaN
  wavelength: 460 nm
  fwhm: 25 nm
  iqe: 0.8                       # adds the external quantum efficiency to the table

simulation:
  cell: 20 nm
  cell_z: 10 nm                  # over a mirror, most of the error is along z

sweep:
  stack.p-GaN.thickness: [60 nm, 80 nm, 100 nm]
