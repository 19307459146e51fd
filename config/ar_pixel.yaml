# A pixel of an AR display: a mesa on a silver mirror in a reflecting cup, under a microlens, among dark neighbours.
# For a GPU. What counts is the power within the 20° that the display's optics accept.
name: ar_pixel

materials:
  GaN: {n: 2.47, k: 0.002}       # the library's GaN is clear; a real film has some loss

stack:
  - {name: mirror, material: Ag}
  - {name: p-GaN, material: GaN, thickness: 110 nm}
  - {name: n-GaN, material: GaN, thickness: 340 nm}
  - {material: air}

mesa:
  shape: round
  width: 600 nm
  depth: 450 nm                  # down to the mirror
  pitch: 1.2 um
  cup: {material: Al, width: 1.1 um, sidewall_angle: 20 deg}
  filler: SiO2
  lens: {material: SiO2, width: 1.2 um, height: 480 nm}

emitter:
  layer: n-GaN
  depth: 330 nm
  wavelength: 460 nm
  fwhm: 25 nm
  dead_zone: 40 nm

simulation:
  cell: 15 nm                    # the metal cup converges slowly: at 20 nm the bar is 21%
  accuracy: 3%
  tolerance: 0.5%                # the mesa's modes ring for long; this is in the error bars

outputs:
  cone: 20 deg

objective: cone
