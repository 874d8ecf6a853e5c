# The checked library, and a copy of the command that preloads it: $(BUILD)/checked/bin/cufence.
checked_objects = $(call objects,$(addprefix checked/,$(1)))
CHECKED_OBJECTS := $(call checked_objects,$(filter %.c,$(LIBRARY_SOURCES)) $(wildcard tests/checked/*.c)) \
                   $(call objects,$(filter %.S,$(LIBRARY_SOURCES)))

$(BUILD)/obj/checked/%.o: TLS_MODEL := -ftls-model=initial-exec
$(call checked_objects,shim/lookup.c): SANITIZER_FLAGS :=

$(BUILD)/obj/checked/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(call step,CC,$< (checked)) $(CC) $(ALL_CFLAGS) -DCUFENCE_CHECKED=true -MMD -MP -c $< -o $@

$(BUILD)/checked/lib/libcufence.so: $(CHECKED_OBJECTS)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) -shared $(ALL_LDFLAGS) -Wl,-z,nodelete,-z,defs,--wrap=write,--wrap=writev $^ -ldl -o $@

$(BUILD)/checked/bin/cufence: $(COMMAND) | $(BUILD)/checked/lib/libcufence.so
	$(call step,COPY,$@) install -D $< $@

test-programs: $(BUILD)/checked/bin/cufence
