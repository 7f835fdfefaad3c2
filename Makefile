PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo quick test lint manual site check-install

demo: .venv/base-installed
	$(BIN)/corefbench run rules --corpus sample
	@printf 'user: did Mia text me\nassistant: Yes, at noon.\nuser: call her\n' | \
		$(BIN)/corefbench resolve - --format rewritten --option size=small || \
		echo 'The demo of the ready model needs its encoder, and was left out.'

# The baselines' tests are all slow. Not collecting them saves importing torch.
quick: .venv/all-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow' \
		$(addprefix --ignore tests/,pair reg span stream training)

test: .venv/all-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# constraints.txt pins MkDocs 1, so the theme need not warn of the next.
manual: export NO_MKDOCS_2_WARNING = 1
manual: .venv/all-installed
	$(BIN)/mkdocs build --strict

# The manual with the leaderboard in it. That scores every submission, so it needs the corpora.
site: export MANUAL_BOARD = board/index.html
site: manual
	$(BIN)/corefbench leaderboard build -o site/board --manual ..

check-install: .venv/all-installed
	bash .ci/check-install

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "corefbench needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/all-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[baselines,cluster,llm,serve,dev]'
	@touch $@ .venv/base-installed
