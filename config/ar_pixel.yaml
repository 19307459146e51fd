# A pixel of an AR display: a mesa on a silver mirror in a reflecting cup, under a microlens, among dark neighbours.
# For a GPU. What counts is the power within the 20° that the display's optics accept.
name: ar_pixel

stack:
  - {name: mirror, material: Ag}
  - {name: p-GaN, material: GaN, thickness: 110 nm}
  - {name: n-GaN, material: GaN, thickness: 490 nm}
  - {material: air}

mesa:
  shape: round
  width: 800 nm
  depth: 600 nm                  # down to the mirror
  pitch: 1.5 um
  cup: {material: Al, width: 1.4 um, sidewall_angle: 20 deg}
  filler: SiO2
  lens: {material: SiO2, width: 1.5 um, height: 600 nm}

emitter:
  layer: n-GaN
  depth: 480 nm
  wavelength: 460 nm
  fwhm: 25 nm
  dead_zone: 40 nm

simulation:
  cell: 20 nm
  accuracy: 3%

outputs:
  cone: 20 deg

objective: cone
