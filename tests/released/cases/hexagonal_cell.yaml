# A spectrum in bins. The loss keeps the runs short, and their fitted ringing steady.
materials:
  film: {n: 2.2, k: 0.01}
  substrate: {n: 1.5}
stack:
  - {material: substrate}
  - {material: film, thickness: 200 nm}
  - {material: air}
crystal: {lattice: hexagonal, period: 280 nm, radius: 80 nm, depth: 80 nm, sidewall_angle: 10 deg, count: infinite}
emitter: {depth: 140 nm, wavelength: 620 nm, fwhm: 20 nm, orientation: isotropic}
simulation: {engine: fdtd, cell: 40 nm, angles: 2, error_estimate: false}
