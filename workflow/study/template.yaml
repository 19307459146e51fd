# An outcouple study: a blue GaN LED with a square lattice of holes.
#   outcouple check FILE    validates it, and says what it will cost
#   outcouple run FILE      solves it, and writes results/<name>/
# Every length needs its unit: nm, um, mm or m.

# name: my_led                   # the results folder; by default this file's stem

materials:                       # optional. The library has air, GaN, GaN-UV, AlN, GaP, GaInP, GaAs, sapphire,
                                 # SiO2, Si3N4, TiO2, ITO, glass, silicone, Ag, Al, Au, Ni and pec
  GaN: {n: 2.45}                 # an entry overrides the library's material of that name
  sapphire: {n: 1.78}
  # contact: {file: ito.csv}     # your own n,k table, or a refractiveindex.info YAML file
  # ITO: {file: library.xlsx, column: ITO}   # one of a sheet's materials
  # mirror: {drude: {eps_inf: 3.7, plasma: 9.1 eV, damping: 0.05 eV}}

stack:                           # bottom to top; the first and the last are half-spaces
  - {material: sapphire}
  # - {material: sapphire, thickness: 150 um, coherent: false}   # a wafer; by default false past 100 wavelengths
  # - {repeat: 5, layers: [{material: TiO2, thickness: 45 nm}, {material: SiO2, thickness: 77 nm}]}
  - {name: film, material: GaN, thickness: 250 nm}
  - {material: air}

crystal:                         # leave out for a flat LED, which is solved exactly
  lattice: square                # or hexagonal (triangular), rectangular with period_y, or lines with width
  period: 400 nm
  radius: 120 nm                 # or `fill_factor: 0.3`, the share of the cell that a hole covers
  depth: 160 nm                  # holes go down from the top surface
  count: 3                       # holes per side; a real crystal is nearer to `infinite`
  # shape: pillars               # holes, pillars or spheres
  # profile: cone                # straight, cone, dome or sine
  # gds: {file: layout.gds, cell: SITE}   # instead of radius; or `outline`, a list of corners [x, y]
  # sidewall_angle: 8 deg        # from the vertical
  # fill: SiO2                   # by default the top medium

emitter:
  depth: 200 nm                  # below the top surface; a list for several wells
  # layer: film                  # the depth is then below this layer's top
  wavelength: 460 nm
  fwhm: 25 nm                    # or, instead of these two, a measured one: `spectrum: led.csv`
  # spectrum: {file: led.txt, column: Processed, crop: [400 nm, 540 nm]}   # one column of an export, in part
  orientation: in-plane          # x, y, z, in-plane, isotropic, or a mix: {vertical: 0.24}
  # positions: [[0 nm, 0 nm]]    # single dipoles, instead of the average over the well
  # area: whole                  # instead of positions: all of a finite crystal, not only its central cell
  # dead_zone: 30 nm             # no light from this near an etched wall
  # iqe: 0.8                     # gives the external quantum efficiency too
  # recycling: true              # with iqe: what the well's layer absorbs is emitted again

simulation:
  # accuracy: 1%                 # the error bar to aim for, on an engine that chooses its own sampling
  # engine: fdtd                 # by default the first of planar, rcwa and fdtd that can. The rest are fdtd's keys
  cell: 20 nm                    # coarse, for a quick look. Use 10 nm for a result
  backend: auto                  # auto, cuda or cpu
  # precision: half              # on a GPU: faster, and a little less accurate
  error_estimate: true           # also solve on a coarser grid, for the error bar

outputs:
  cone: 30 deg                   # half-angle in the top medium

# objective: extraction          # the column that ranks the designs; by default top, or eqe with iqe

figures:
  width: single                  # or double: journal columns

# exports: {mask: {die: 300 um}} # a GDSII mask of the best designs

sweep:                           # every combination; a key is any path above, a layer by its name
  crystal.radius: [100 nm, 140 nm]
  # stack.film.thickness: {from: 250 nm, to: 450 nm, step: 100 nm}
