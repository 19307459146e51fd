# A plasmon, an absorbing host and contact, two wells and a spectrum.
materials:
  GaN: {n: 2.45, k: 0.002}
stack:
  - {material: Ag}
  - {material: GaN, thickness: 300 nm}
  - {material: ITO, thickness: 60 nm}
  - {material: air}
emitter: {depth: [200 nm, 330 nm], wavelength: 460 nm, fwhm: 20 nm, orientation: isotropic}
