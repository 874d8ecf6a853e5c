# Python's start-up hook and each framework's adapter go into one folder, which the library finds beside itself.
PYTHON_HOOK_SOURCES := $(wildcard interpose/frontends/*/*.py)
PYTHON_HOOK := $(addprefix $(BUILD)/lib/cufence/python/,$(notdir $(PYTHON_HOOK_SOURCES)))

all: $(PYTHON_HOOK)
lint-python: TYPED_PYTHON += $(PYTHON_HOOK_SOURCES)

$(foreach source,$(PYTHON_HOOK_SOURCES),$(eval $(filter %/$(notdir $(source)),$(PYTHON_HOOK)): $(source)))
$(PYTHON_HOOK):
	$(call step,COPY,$<) install -D -m 644 $< $@
