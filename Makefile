# Each target sets up what it needs in .venv. To pick the interpreter: make run PYTHON=python3.12
PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python
BIOME := npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings
SCRIPTS := $(wildcard analysis/report/scripts/*.js docs/*/*.js)
export WEIGHTS CAFFE_PYTHON IMAGES LIVE TINY
# Or each of the many processes of a test or a benchmark would compile its Python anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: tutorial docs pictures
.PHONY: bench-tiny run test lint verify-caffe verify-torch bench bench-memory bench-profile bench-scaling bench-survey

run: $(VENV)/.has-run
	$(PY) -m alexnet_np.run $(if $(WEIGHTS),--weights "$$WEIGHTS") $(if $(IMAGES),--images "$$IMAGES") $(ARGS)

test: $(VENV)/.has-test
	$(PY) -m pytest -n auto --maxprocesses 4 --dist loadfile $(if $(ALL),,-m "not slow") $(ARGS)

tutorial: $(VENV)/.has-run
	$(PY) docs/tutorial.py

docs: $(VENV)/.has-docs
	$(PY) -m sphinx --quiet --fresh-env --fail-on-warning docs build/docs
	@echo Open build/docs/index.html

pictures: $(VENV)/.has-pictures
	$(PY) docs/pictures/make.py

lint: $(VENV)/.has-lint
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(BIOME) $(SCRIPTS)
	$(BIOME) --only noUndeclaredVariables --only noImportCycles --only noUnresolvedImports analysis/report/scripts

verify-caffe: $(VENV)/.has-run
	$(PY) -m tests.caffe.verify

verify-torch: $(VENV)/.has-$(if $(LIVE),torch,run)
	$(PY) -m tests.torch_check.verify

bench: $(VENV)/.has-bench
	$(PY) -m tests.benchmarks $(ROWS)

bench-memory: $(VENV)/.has-run
	$(PY) -m tests.benchmarks.memory

bench-profile: $(VENV)/.has-run
	$(PY) -m tests.benchmarks.layers

bench-scaling: $(VENV)/.has-bench
	$(PY) -m tests.benchmarks.scaling $(ROWS) $(ARGS)

bench-survey: $(VENV)/.has-run
	set -f; $(PY) -m tests.benchmarks.survey $(ROWS)

# Every benchmark once, on a tiny input, to show that it still works. With -j2, two run at a time.
bench-tiny: $(VENV)/.has-bench $(VENV)/.has-run
	$(MAKE) TINY=1 bench bench-survey bench-memory bench-profile bench-scaling

$(PY):
	$(PYTHON) -m venv $(VENV)

# compat mode puts the checkout on the path, ahead of a user's data folder named stimuli or weights.
$(VENV)/.has-%: setup.cfg | $(PY)
	$(PY) -m pip install --quiet --config-settings editable_mode=compat --editable '.$(if $(filter run,$*),,[$*])'
	touch $@
