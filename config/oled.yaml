# A bottom-emitting OLED on 1 mm of glass. It is flat, so it is solved exactly, in seconds on any machine.
# The sweep moves the emitter away from the cathode, whose plasmon takes the light of a near one.
name: oled

materials:
  transport: {n: 1.75}
  host: {n: 1.8}

stack:                           # bottom to top
  - {material: air}
  - {name: glass, material: glass, thickness: 1 mm}        # so thick that powers add across it
  - {name: anode, material: ITO, thickness: 100 nm}
  - {name: HTL, material: transport, thickness: 50 nm}     # carries the holes
  - {name: EML, material: host, thickness: 20 nm}          # emits
  - {name: ETL, material: transport, thickness: 50 nm}     # carries the electrons
  - {name: cathode, material: Al}

emitter:
  layer: EML
  depth: 10 nm                   # from the top of that layer, wherever the sweep moves it
  wavelength: 530 nm
  fwhm: 60 nm
  iqe: 0.9

objective: bottom_eqe

figures: {designs: 3}            # drawing a design takes longer than solving it

sweep:
  stack.ETL.thickness: {from: 20 nm, to: 260 nm, step: 20 nm}
  emitter.orientation: [isotropic, {vertical: 0.24}, in-plane]   # molecules that lie flat send more out
