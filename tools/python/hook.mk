# The library finds the start-up hook beside itself.
PYTHON_HOOK := $(patsubst tools/python/hook/%,$(BUILD)/lib/cufence/python/%,$(wildcard tools/python/hook/*.py))
all: $(PYTHON_HOOK)

$(PYTHON_HOOK): $(BUILD)/lib/cufence/python/%: tools/python/hook/%
	$(call step,COPY,$<) install -D -m 644 $< $@
