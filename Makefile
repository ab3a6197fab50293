PYTHON ?= python3
REQUIREMENTS ?= requirements.txt
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
export PATH := $(BIN):$(PATH)

.PHONY: book test lint browser pdf notebooks test-notebooks course lab wheel bench transformers clean

book: $(READY)
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going
	$(BIN)/python -m booktools.slides
	@echo "Open _build/html/index.html"

# Files run side by side, one BLAS thread each. A notebook's cells must stay on one worker.
# glibc keeps freed memory for the next trial, since fresh pages are slow on a virtual machine.
test: export GLIBC_TUNABLES = glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456
test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --nbval --nbval-current-env -m "not browser" \
		--numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

browser: book
	$(BIN)/pytest tests/browser -m browser --numprocesses auto --maxprocesses 4 --dist worksteal

pdf: $(READY)
	$(BIN)/jupyter-book build . --builder pdflatex --all --warningiserror --keep-going
	$(BIN)/python -m booktools.pdf_check _build/latex/book.log
	$(BIN)/python -m booktools.downloads
	@echo "Open _build/latex/book.pdf"

notebooks: $(READY)
	$(BIN)/python -m booktools.edition

test-notebooks:
	$(MAKE) test ARGS="book --thorough $(ARGS)"

# The seed is a secret, so it travels in the environment and is not echoed.
course: $(READY)
	$(BIN)/python -m booktools.course "$${COURSE:-_build/course}" $${SEED+--seed="$$SEED"} $(ARGS)

lab: $(READY)
	$(BIN)/python -m booktools.lab $(ARGS)

wheel: $(READY)
	$(BIN)/python -m booktools.install_check

bench: $(READY)
	$(BIN)/python -m benchmarks.$(or $(WHICH),speed)

# PyTorch is large, so it gets an environment of its own.
transformers: .venv-transformers/ready
	.venv-transformers/bin/python -m $(if $(WHICH),benchmarks.$(WHICH),booktools.recipe)

.venv-transformers/ready: requirements-transformers.txt pyproject.toml
	$(PYTHON) -m venv .venv-transformers
	.venv-transformers/bin/pip install --quiet --requirement $< .
	touch $@

clean:
	rm -rf _build

$(READY): $(REQUIREMENTS) pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement $(REQUIREMENTS) --editable .
	touch $@
