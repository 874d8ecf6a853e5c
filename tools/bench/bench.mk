# make bench-gpu. Other choices: make bench-gpu BENCH_FLAGS='--workloads gpt2 --modes native strict'

# The user's Python, which has the frameworks; the one in .deps has only the build's tools.
GPU_PYTHON ?= $(firstword $(filter-out $(CURDIR)/.deps/%,$(wildcard $(addsuffix /python3,$(subst :, ,$(PATH))))))

.PHONY: bench bench-gpu bench-sanitizer bench-profile
bench: bench-gpu bench-profile

# With flags, only steps.py runs.
bench-gpu: all
	$(Q)$(GPU_PYTHON) tools/bench/steps.py --cufence $(COMMAND) $(BENCH_FLAGS)
ifndef BENCH_FLAGS
	$(Q)$(GPU_PYTHON) tools/bench/whole_gpu.py --cufence $(COMMAND)
	$(Q)$(UNDER_SANITIZER)
endif

# One round under compute-sanitizer is slow, and needs most of the GPU's memory.
UNDER_SANITIZER = $(GPU_PYTHON) tools/bench/steps.py --cufence $(COMMAND) --modes compute-sanitizer --rounds 1 \
                  --workloads gpt2 resnet50 one_token tiny_adds
bench-sanitizer: all
	$(Q)$(UNDER_SANITIZER)

# The sampling profiler is built in tests/driver, because the GPU bundle carries that folder.
SAMPLER := $(BUILD)/tests/driver/libsampler.so
test-programs gpu-programs: $(SAMPLER)

$(SAMPLER): $(call objects,tools/bench/sampler.c)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) -shared $(ALL_LDFLAGS) $^ -lrt -o $@

# A profile says nothing about training, whose thread mostly waits for the GPU.
bench-profile: all $(SAMPLER)
	$(Q)$(GPU_PYTHON) tools/bench/steps.py --cufence $(COMMAND) --workloads one_token tiny_adds \
	    --modes guard record guard-marks guard-unnamed --profile $(SAMPLER)
