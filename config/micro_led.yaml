# A micro-LED: a round mesa with a passivated, mirrored sidewall. For a GPU.
# `crystal` in the results is the mesa, and `flat` the stack before the etch.
name: micro_led

stack:
  - {material: sapphire}
  - {name: n-GaN, material: GaN, thickness: 600 nm}
  - {name: p-GaN, material: GaN, thickness: 150 nm}
  - {name: contact, material: ITO, thickness: 60 nm}
  - {material: air}

mesa:
  shape: round                   # or square
  width: 1.5 um                  # at the top
  depth: 500 nm                  # the etch goes through the well
  sidewall_angle: 0 deg          # from the vertical; positive widens the foot
  passivation: {material: SiO2, thickness: 50 nm}
  mirror: {material: Al, thickness: 60 nm}

emitter:                         # averaged over the whole mesa
  depth: 220 nm
  wavelength: 460 nm
  fwhm: 25 nm
  samples: 4                     # rings in the map over the well
  # dead_zone: 50 nm             # no light from this near the sidewall
  iqe: 0.5

simulation:
  cell: 12.5 nm

outputs:
  cone: 20 deg                   # what a display's optics accept

sweep:
  mesa.sidewall_angle: [-20 deg, 0 deg, 20 deg]
