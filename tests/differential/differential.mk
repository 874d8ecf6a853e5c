# Random programs on the driver API, natively and under cufence. The suite runs on either driver.
RANDOM_PROGRAM := $(BUILD)/tests/differential/random_program

test-programs gpu-programs: $(RANDOM_PROGRAM)

$(RANDOM_PROGRAM): $(call objects,$(filter-out %/test_differential.c,$(wildcard tests/differential/*.c)) \
                                  examples/driver/support.c) | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ $(BUILD)/sim/libcuda.so.1 -ldl -o $@
