PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# Bytecode on disk speeds up the many processes. Reordering would leave the longest files for last.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile \
	--no-loadscope-reorder

.PHONY: run test test-quick lint docs notebooks resources reproduce

# With ARGS it is `lclr train $(ARGS)`.
run: .venv/installed
	$(if $(ARGS),$(BIN)/lclr train $(ARGS),$(BIN)/python examples/why.py)

test: .venv/installed-dev
	$(PYTEST) $(ARGS)

# Merely importing Lightning would take a tenth of the time.
test-quick: .venv/installed-dev
	$(PYTEST) -m "not slow" --ignore tests/nn/test_ecosystem.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as site/index.html. Any warning, such as one of a broken link, fails the build.
docs: .venv/installed-docs
	$(BIN)/mkdocs build

# Runs every notebook, and saves its outputs.
notebooks: .venv/installed-dev
	$(BIN)/python notebooks/refresh.py

# The paper's tables. It needs the corpora of docs/reference/corpora.md under $LCLR_DATA.
reproduce: .venv/installed-text
	$(PIP) --editable '.[joblib]'
	$(BIN)/python -m experiments.reproduce

# The English parser and WordNet, from conda-forge and Debian. It needs micromamba and apt-get.
resources: .venv/installed-text .venv/installed-parser .venv/installed-wordnet

.venv/installed-parser: | .venv/installed
	micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/.venv/conda" \
		--channel conda-forge spacy-model-en_core_web_sm=3.8
	find .venv/conda -name 'en_core_web_sm*' -prune \
		-exec cp -R {} "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')" \;
	rm -r .venv/conda
	touch $@

.venv/installed-wordnet: | .venv/installed
	mkdir -p .venv/debian .venv/nltk_data/corpora
	cd .venv/debian && (apt-get download wordnet-base || (apt-get update && apt-get download wordnet-base))
	dpkg --extract .venv/debian/*.deb .venv/debian
	cp -R .venv/debian/usr/share/wordnet .venv/nltk_data/corpora
	rm -r .venv/debian
	touch $@

# torch goes in first and alone, so that no other package chooses its build.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) torch==2.13.0
	$(PIP) --editable .
	touch $@

.venv/installed-text: .venv/installed
	$(PIP) --editable '.[text]'
	touch $@

.venv/installed-docs: .venv/installed
	$(PIP) --editable '.[docs]'
	touch $@

.venv/installed-dev: .venv/installed-text .venv/installed-docs
	$(PIP) --editable '.[dev]'
	touch $@
