# The shared library of the made-up Paddle in packages/paddle.
MADE_UP_PADDLE := $(BUILD)/tests/frameworks/libpaddle.so

$(BUILD)/obj/tests/frameworks/libpaddle.o: ALL_CFLAGS += -fvisibility=default

$(MADE_UP_PADDLE): $(call objects,tests/frameworks/libpaddle.c)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared $^ -ldl -o $@

$(BUILD)/tests/frameworks/test_paddle gpu-programs: | $(MADE_UP_PADDLE)
$(BUILD)/tests/frameworks/test_drjit: | $(BUILD)/tests/jobs/programs/drjit_core
$(BUILD)/tests/frameworks/test_frameworks: | $(BUILD)/tests/process/libc10_cuda.so

# What cufence adds to a short job. On the simulated driver; for a GPU: make bench-start-up BENCH_DRIVER=
.PHONY: bench bench-start-up
bench: bench-start-up
bench-start-up: all
	$(Q)python3 tests/frameworks/start_up.py $(BUILD) $(if $(BENCH_DRIVER),,--real)

# What the frees of Paddle's system allocator cost. On the simulated driver; for a GPU: make bench-paddle BENCH_DRIVER=
.PHONY: bench-paddle
bench-paddle: all $(MADE_UP_PADDLE)
	$(Q)$(BENCH_DRIVER) python3 tests/frameworks/paddle_steps.py $(BUILD)
