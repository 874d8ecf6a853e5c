# The behaviours that the simulated driver must share with the real one. Runs on either.
CONFORMANCE := $(BUILD)/tests/driver/conformance

test-programs gpu-programs: $(CONFORMANCE)

$(CONFORMANCE): $(call objects,$(wildcard tests/driver/*.c) examples/driver/support.c) | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -rdynamic $^ $(BUILD)/sim/libcuda.so.1 -ldl -o $@
