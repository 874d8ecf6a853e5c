# make bench-redzones. It is built in tests/driver, because the GPU bundle carries that folder.
BENCH_REDZONES := $(BUILD)/tests/driver/bench_redzones

.PHONY: bench bench-redzones
bench: bench-redzones
test-programs gpu-programs: $(BENCH_REDZONES)

$(BENCH_REDZONES): $(call objects,tools/bench/redzones.c tools/doctor/gpu.c shim/driver.c kernels/embedded.S \
                                  tools/text/text.c tools/text/arena.c)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ -ldl -o $@

bench-redzones: $(BENCH_REDZONES)
	$(Q)$<
