PYTHON ?= python3
VENV ?= .venv
MODEL ?= auto
BIN = $(VENV)/bin

.PHONY: demo test test-slow gpu

demo: $(VENV)/installed
	$(BIN)/speechapp transcribe --model $(MODEL) recordings/meeting.flac

# Many tests wait for audio in real time, so two run at once. A model that cannot be fetched skips its tests.
test: MARKS = not slow
test-slow: MARKS = slow
test test-slow: $(VENV)/installed-for-tests
	-$(BIN)/speechapp models fetch large base parakeet whisper-tiny
	CUDA_VISIBLE_DEVICES= $(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "$(MARKS)"

# On a machine with an NVIDIA GPU. The benchmark's options go in ARGS. It runs even if a test fails.
gpu: $(VENV)/installed-for-gpu
	$(BIN)/python -m pytest tests/cuda; status=$$?; $(BIN)/python -m benchmarks.gpu $(ARGS) && exit $$status

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

# Later releases of torch are built for CUDA 13, whose wheels cannot be installed beside the extra's. The toolkit is
# the one that this release needs, so pip has nothing to search for.
$(VENV)/installed-for-gpu: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[cuda,test,train]" torch==2.9.1 cuda-toolkit==12.8.1 py-cpuinfo
	touch $@
