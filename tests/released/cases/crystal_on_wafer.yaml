# Tapered holes over a wafer. So loose an accuracy is met by the first samples.
materials:
  film: {n: 2.2, k: 0.05}
  wafer: {n: 1.5, k: 1e-5}
stack:
  - {material: air}
  - {material: wafer, thickness: 200 um}
  - {material: film, thickness: 200 nm}
  - {material: air}
crystal: {lattice: hexagonal, period: 280 nm, radius: 80 nm, depth: 80 nm, sidewall_angle: 10 deg, count: infinite}
emitter: {depth: 140 nm, wavelength: 620 nm, fwhm: 20 nm, orientation: isotropic}
simulation: {accuracy: 20%}
