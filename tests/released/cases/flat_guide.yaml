# Bound modes, and light into the substrate.
stack:
  - {material: sapphire}
  - {material: GaN, thickness: 500 nm}
  - {material: air}
emitter: {depth: 300 nm, wavelength: 460 nm}
