# The driver-API examples. They name libcuda.so.1 and no folder, so they run on a GPU or, with
# LD_LIBRARY_PATH=$(BUILD)/sim, on the simulated driver.
DRIVER_SUPPORT := $(call objects,examples/driver/support.c)
DRIVER_EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(filter-out %/support.c,$(wildcard examples/driver/*.c)))

all: $(DRIVER_EXAMPLES)

$(BUILD)/obj/examples/driver/%.o: ALL_CFLAGS += -g -O0
$(DRIVER_SUPPORT): examples/driver/kernels.ptx

$(DRIVER_EXAMPLES): $(BUILD)/%: $(BUILD)/obj/%.o $(DRIVER_SUPPORT) | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ $(BUILD)/sim/libcuda.so.1 -o $@
