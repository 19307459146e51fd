# A blue LED as it is grown and packaged: on its sapphire wafer, with a mirror on the back, in silicone.
# Which period gets the most light out? Seconds on a GPU, and minutes on a laptop.
name: blue_led

materials:
  GaN: {n: 2.47, k: 0.0005}      # the library's GaN is clear; the real loss limits how far guided light gets

stack:                           # bottom to top
  - {name: mirror, material: Al}
  - {name: wafer, material: sapphire, thickness: 150 um}   # so thick that powers add across it
  - {name: n-GaN, material: GaN, thickness: 4 um}
  - {name: p-GaN, material: GaN, thickness: 200 nm}
  - {name: contact, material: ITO, thickness: 70 nm}
  - {material: silicone}         # a half-space: a dome lets out nearly all that enters it

crystal:                         # etched through the contact into the p-GaN, and filled by the silicone
  lattice: triangular
  period: 400 nm
  fill_factor: 0.3               # the holes grow with the period
  depth: 200 nm
  count: infinite                # a chip is thousands of periods wide

emitter:
  layer: n-GaN
  depth: [10 nm, 25 nm, 40 nm]   # three wells, measured from the top of that layer
  wavelength: 450 nm
  fwhm: 20 nm
  iqe: 0.8                       # adds the external quantum efficiency, which then ranks the designs

sweep:
  crystal.period: [250 nm, 325 nm, 400 nm, 475 nm]
