CONFIRM_JOBS := $(addprefix $(BUILD)/tests/confirm/,tiled unusual)
RANDOM_TILES := $(BUILD)/tests/jobs/random_tiles

$(CONFIRM_JOBS): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,examples/driver/support.c) | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ $(BUILD)/sim/libcuda.so.1 -o $@

$(patsubst %.c,$(BUILD)/%,$(wildcard tests/confirm/test_*.c)): $(call objects,tests/confirm/confirming.c tests/confirm/modelled.c) | $(CONFIRM_JOBS)

$(RANDOM_TILES): tests/gpu/random_tiles.py
	@mkdir -p $(@D)
	$(call step,GEN,$@) python3 $< > $@.cu
	$(call step,NVCC,$@) $(NVCC) $(CUDA_EXAMPLE_CODE) $@.cu -o $@

gpu-programs: $(if $(NVCC),$(RANDOM_TILES))
