# make lint. One file: make lint-tidy/tools/main.c
CLANG ?= clang-14
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-14
PYTHON_TOOLS := .deps/venv/bin
CODE_FOLDERS := shim interpose kernels tools tests examples
FORMATTED := $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')
TIDIED := $(addprefix lint-tidy/,$(call sources,$(CODE_FOLDERS)))
TYPED_PYTHON := $(shell find tools -name '*.py')

.PHONY: lint lint-format lint-python lint-layers lint-locks format $(TIDIED)
lint: lint-format lint-layers lint-locks lint-python $(TIDIED)

lint-format:
	$(call step,LINT,clang-format) $(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

lint-layers:
	$(call step,LINT,include order) python3 tools/scripts/check_layers.py

# The annotations are in interpose/base/lock.h. The second step shows that the first can fail.
LOCK_CHECK = $(CLANG) -fsyntax-only $(SOURCE_FLAGS) -Wthread-safety -Wthread-safety-beta
lint-locks:
	$(call step,LINT,locks) $(LOCK_CHECK) -Werror $(call sources,interpose tests/checked tests/unit)
	$(call step,LINT,planted mistakes with locks) $(LOCK_CHECK) -Xclang -verify -x c tests/checked/planted.inc

lint-python:
	$(call step,LINT,ruff) $(PYTHON_TOOLS)/ruff check .
	$(Q)$(PYTHON_TOOLS)/ruff format --check .
	$(call step,LINT,mypy) $(PYTHON_TOOLS)/mypy $(TYPED_PYTHON)

$(TIDIED): lint-tidy/%:
	$(call step,TIDY,$*) out=$$($(CLANG_TIDY) --quiet $* -- $(SOURCE_FLAGS) $(LINT_FLAGS) 2>&1) \
	    || { echo "$$out"; exit 1; }

format:
	$(call step,FORMAT,C) $(CLANG_FORMAT) -i $(FORMATTED)
	$(call step,FORMAT,Python) $(PYTHON_TOOLS)/ruff format .
