name: tiny
materials:
  GaN: {n: 2.45, k: 0.01}
  sapphire: {n: 1.78}
stack:
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 240 nm}
  - {material: air}
crystal: {lattice: square, period: 240 nm, radius: 80 nm, depth: 80 nm, count: 1}
emitter: {depth: 160 nm, wavelength: 600 nm, orientation: x, positions: [[0 nm, 0 nm]], iqe: 0.8}
simulation: {cell: 40 nm, error_estimate: false, angles: 3, backend: cpu}
outputs: {window: {width: 400 nm, height: 120 nm}}
figures: {formats: [png], dpi: 50, designs: 0}
sweep:
  crystal.count: [1, infinite]
