# Several lossy modes, which interfere in `guided`; a tapered hole; a window; two mirror planes.
materials:
  GaN: {n: 2.45, k: 0.02}
  sapphire: {n: 1.6}
stack:
  - {material: sapphire}
  - {material: GaN, thickness: 440 nm}
  - {material: air}
crystal: {period: 320 nm, radius: 100 nm, depth: 120 nm, sidewall_angle: 12 deg, count: 1}
emitter: {depth: 280 nm, wavelength: 620 nm, orientation: x, positions: [[0 nm, 0 nm]]}
simulation: {cell: 40 nm, wavelengths: [600 nm, 620 nm], error_estimate: false}
outputs: {window: {width: 420 nm, height: 120 nm}}
