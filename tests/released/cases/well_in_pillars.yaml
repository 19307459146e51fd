# A single line, from a well in the etch over a metal.
materials:
  film: {n: 2.2, k: 0.03}
  metal: {n: 0.5, k: 4}
stack:
  - {material: metal}
  - {material: film, thickness: 200 nm}
  - {material: air}
crystal: {shape: pillars, period: 240 nm, radius: 80 nm, depth: 160 nm, count: infinite}
emitter: {depth: 130 nm, wavelength: 620 nm}
simulation: {accuracy: 20%}
