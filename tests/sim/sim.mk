# The simulated driver. Use it with LD_LIBRARY_PATH=$(BUILD)/sim.
SIM_SOURCES := $(filter-out tests/sim/test_%,$(wildcard tests/sim/*.c))
SIM := $(BUILD)/sim/libcuda.so.1

all: $(SIM)

$(SIM): $(call objects,$(SIM_SOURCES))
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete \
	    $^ -ldl -o $@
	$(Q)ln -sf libcuda.so.1 $(@D)/libcuda.so

# This suite also calls the simulator itself.
$(BUILD)/tests/sim/test_sim: $(call objects,examples/driver/support.c) $(SIM)
$(BUILD)/tests/sim/test_sim: private TOOL_LIBS += $(SIM) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../sim'
