"""Bounds on a study, well above real use, so that a wrong file is refused quickly and in little memory."""

MAX_STUDY_BYTES = 2 << 20
MAX_SOLID_BYTES = 1 << 30
MAX_DESIGNS = 10_000
MAX_VALUES_IN_ALL_DESIGNS = 2_000_000
MAX_SWEPT_KEYS = 50
MAX_LAYERS = 200
MAX_SOLIDS = 1_000
MAX_POSITIONS = 1_000
MAX_WELLS = 50
MAX_WAVELENGTHS = 2_001
MAX_HOLES_A_SIDE = 300
MAX_NAME_LENGTH = 100
