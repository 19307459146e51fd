# A metal with both kinds of pole, and its plasmon; a lossy sphere; a z dipole off the grid's nodes.
materials:
  metal:
    drude: {eps_inf: 4, plasma: 8 eV, damping: 0.1 eV}
    lorentz: {strength: 0.5, resonance: 3.5 eV, damping: 0.6 eV}
  film: {n: 2}
  bead: {n: 1.8, k: 0.02}
stack:
  - {material: metal}
  - {material: film, thickness: 240 nm}
  - {material: air}
solids:
  - {sphere: {radius: 80 nm}, material: bead, position: [0 nm, 0 nm, 60 nm]}
emitter: {depth: 130 nm, wavelength: 620 nm, orientation: z, positions: [[25 nm, 0 nm]]}
simulation: {cell: 40 nm, error_estimate: false}
