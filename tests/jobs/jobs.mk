# The suites here run the programs in programs/, and the driver-API examples, under cufence.
JOB_SHARED := tests/jobs/programs/scenario.c
JOB_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(JOB_SHARED),$(wildcard tests/jobs/programs/*.c)))
JOB_SUITES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/jobs/test_*.c))

$(BUILD)/obj/tests/jobs/programs/%.o: ALL_CFLAGS += -g -O0

$(JOB_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,$(JOB_SHARED) examples/driver/support.c) \
                             | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ $(BUILD)/sim/libcuda.so.1 -ldl -o $@

$(JOB_SUITES): $(call objects,tests/jobs/job.c) | $(JOB_PROGRAMS)
gpu-programs: $(BUILD)/tests/jobs/programs/stray

# How the heap scales, beside the driver alone. On the simulated driver; for a GPU: make bench-heap BENCH_DRIVER=
BENCH_DRIVER ?= LD_LIBRARY_PATH=$(BUILD)/sim
.PHONY: bench-heap
bench-heap: all $(BUILD)/tests/jobs/programs/scale
	$(Q)for job in long_job many_live; do \
	    for front in "" "$(COMMAND) run --dir $(BUILD)/bench-heap --"; do \
	        echo "$$job, $${front:+cufence on }the $(if $(BENCH_DRIVER),simulated )driver"; \
	        $(BENCH_DRIVER) $$front $(BUILD)/tests/jobs/programs/scale $$job || exit; \
	    done; \
	done; rm -rf $(BUILD)/bench-heap
