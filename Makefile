# Everything is installed inside the checkout: uv in .tools, and the packages in .venv.
PYTHON ?= python3
UV := .tools/bin/uv
# The newest Python with a PyBullet wheel. uv finds it, or fetches it.
export UV_PYTHON ?= 3.11
export UV_PYTHON_INSTALL_DIR := $(CURDIR)/.tools/python
unexport VIRTUAL_ENV

.PHONY: demo test lint bench

demo: $(UV)
	$(UV) run --no-dev brakelab run

# A worker that runs out of tests takes over some from another, so that all end together.
test: $(UV)
	$(UV) run pytest -q -n auto --maxprocesses 8 --dist worksteal

lint: $(UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy

bench: $(UV)
	$(UV) run --group bench python benchmarks/all.py

# Debian's Python comes without the pip that venv needs, unless python3-venv is installed.
$(UV):
	$(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv || $(PYTHON) -m pip install --quiet --upgrade --target .tools uv
