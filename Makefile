PYTHON ?= python3
VENV ?= .venv
MODEL ?= auto
BIN = $(VENV)/bin

.PHONY: demo test test-slow

demo: $(VENV)/installed
	$(BIN)/speechapp transcribe --model $(MODEL) recordings/meeting.flac

# Many tests wait for audio in real time, so two run at once. A model that cannot be fetched skips its tests.
test: MARKS = not slow
test-slow: MARKS = slow
test test-slow: $(VENV)/installed-for-tests
	-$(BIN)/speechapp models fetch large base parakeet whisper-tiny
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "$(MARKS)"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@
