PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

ifneq ($(wildcard ../shared/data),)
export OLFNB_DATA ?= $(abspath ../shared/data)
endif

PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The chapters run in order, since later ones reuse what earlier ones cached.
CHAPTERS := $(BIN)/nbdev-test nbs/paper --n-workers 0 --cell-timeout 0 --timing
HAS_DATA := $(BIN)/python -c "from olfnb.data.sources import is_fetched; raise SystemExit(not is_fetched())"
HAS_XTB := $(BIN)/python -c "from olfnb.chem.charges import has_xtb; raise SystemExit(not has_xtb())"

.PHONY: run test data paper lab site bench models

run: .venv/base
	$(BIN)/olfnb predict examples/molecules.csv
	$(BIN)/olfnb predict examples/fougere.csv --formula
	$(BIN)/olfnb compare examples/rose_a.csv examples/rose_b.csv
	@mkdir -p build
	$(BIN)/olfnb compare examples/rose_a.csv examples/rose_b.csv -o build/report.html

test: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet nbs tests benchmarks
	$(BIN)/mypy olfnb
	$(BIN)/pytest -q -rs
	@if $(HAS_DATA); then \
	  set -ex; $(BIN)/nbdev-test nbs --skip-folder-re '^(paper|[_.])' --flags data; \
	  if $(HAS_XTB); then $(CHAPTERS) --flags data; else \
	    $(CHAPTERS) --flags data --skip-file-re '^0[45]_'; set +x; \
	    echo "Left out, for want of tblite (xTB charges): the tests skipped above, and chapters 4 and 5."; \
	    echo "docs/reproducing.md says where it installs."; \
	  fi; \
	else \
	  set -e; $(BIN)/nbdev-test nbs; \
	  echo "Left out, for want of the data sets: the tests skipped above, and the notebook cells marked"; \
	  echo "'data', which hold the chapters' experiments and figures. Get them with: make data"; \
	fi

data: .venv/full
	$(BIN)/olfnb data fetch

paper: data
	@$(HAS_XTB) || { echo "make paper needs tblite (xTB charges): docs/reproducing.md says where it installs."; exit 1; }
	$(BIN)/nbdev-export
	$(CHAPTERS) --flags data --save
	$(BIN)/nbdev-test nbs/index.ipynb --save
	$(BIN)/nbdev-test nbs/tutorial.ipynb --save
	$(BIN)/nbdev-clean

lab: .venv/full
	$(BIN)/jupyter lab nbs/index.ipynb

site: .venv/full
	@command -v quarto >/dev/null || { echo "make site needs Quarto: https://quarto.org/docs/get-started/"; exit 1; }
	$(BIN)/nbdev-docs
	@echo "Open _docs/index.html"

bench: data
	$(PIP) --editable '.[bench]'
	$(BIN)/python benchmarks/run.py

models: data
	$(BIN)/python -c "from olfnb.study.refit import refit; refit('$(STAGES)'.split())"

.venv/pyvenv.cfg:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('olfnb needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) --editable .
	@touch $@

.venv/full: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) --editable '.[paper,cluster,dev]'
	@touch $@ .venv/base
