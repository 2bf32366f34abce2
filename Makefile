PYTHON ?= $(firstword $(foreach name,python3.11 python3.12,$(shell $(name) -V >/dev/null 2>&1 && echo $(name))) python3)
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
DEBIAN := xvfb xdotool libgl1 libgl1-mesa-dri libglx-mesa0 libglu1-mesa fontconfig \
	libjack-jackd2-0 fonts-noto-core

.PHONY: demo test quick lint docs install install-lab screen

demo: install
	$(BIN)/cocog demo demo-study

test: install install-lab screen
	$(PYTEST)

quick: install
	$(PYTEST) -m 'not slow'

docs: install
	$(BIN)/mkdocs build --strict

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --upgrade pip
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	touch $@

install-lab:
	$(PYTHON) -m venv .venv-lab
	.venv-lab/bin/python -m pip install -c constraints.txt ./lab

# The window tests need a virtual screen.
screen:
	@dpkg -s $(DEBIAN) >/dev/null 2>&1 || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo 'sudo -n'); \
	  $$sudo apt-get update -q && $$sudo apt-get install -qy --no-install-recommends $(DEBIAN); \
	} || echo "For the window tests, run: sudo apt-get install $(DEBIAN)"
