# On a fresh machine, `make study` and `make test` each set everything up first.
PYTHON ?= python3
VENV ?= .venv
STUDY ?= config/config.yaml
CORES ?= all

BIN := $(VENV)/bin
INSTALL := PYTHON="$(PYTHON)" VENV="$(VENV)" scripts/install

.PHONY: study test lint install install-test

study: install
	"$(BIN)/python" -m snakemake --cores $(CORES) --config study="$(STUDY)"

# One thread for each test process: together they already fill the cores.
# For speed, glibc keeps the memory of freed arrays, and the tests' many processes share their bytecode.
test: lint
	NUMBA_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 \
		"$(BIN)/python" -m pytest -n auto --maxprocesses 8 --dist loadgroup --durations 15

# mypy cannot follow the mapping of this folder onto the package, so it is shown a folder of links.
lint: install-test
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	mkdir -p build/typing/outcouple
	ln -sfn ../../../solver ../../../geometry ../../../workflow build/typing/outcouple/
	cd build/typing && "$(abspath $(BIN))/mypy" --config-file ../../pyproject.toml outcouple

install:
	@$(INSTALL)

install-test:
	@$(INSTALL) test
