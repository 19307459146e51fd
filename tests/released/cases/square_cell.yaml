# A single line, and pillars over a perfect conductor.
materials:
  film: {n: 2.2, k: 0.03}
stack:
  - {material: pec}
  - {material: film, thickness: 200 nm}
  - {material: air}
crystal: {shape: pillars, period: 240 nm, radius: 80 nm, depth: 80 nm, count: infinite}
emitter: {depth: 130 nm, wavelength: 620 nm, orientation: x, positions: [[0 nm, 0 nm]]}
simulation: {engine: fdtd, cell: 40 nm, angles: 2, error_estimate: false}
