# The simulated driver, built as older versions in $(BUILD)/sim-450 and so on. Each exports only the functions
# that its version had.
CUDA_OF_450 := 11000
CUDA_OF_470 := 11040
CUDA_OF_535 := 12020
CUDA_OF_580 := 13000
OLD_DRIVERS := $(foreach driver,450 470 535 580,$(BUILD)/sim-$(driver)/libcuda.so.1)
OLD_DRIVER_SOURCES := $(filter-out tests/sim/test_%,$(wildcard tests/sim/*.c))

$(BUILD)/tests/ship/hide_newer: $(call objects,tests/ship/hide_newer.c $(OLD_DRIVER_SOURCES))
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ -ldl -o $@

$(OLD_DRIVERS): $(BUILD)/sim-%/libcuda.so.1: $(BUILD)/tests/ship/hide_newer
	@mkdir -p $(@D)
	$(Q)$< $(CUDA_OF_$*) > $(@D)/hidden.map
	$(call step,LD,$@) $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -shared \
	    -DDRIVER_VERSION='"$(CUDA_OF_$*)"' tests/sim/settings.c \
	    $(call objects,$(filter-out %/settings.c,$(OLD_DRIVER_SOURCES))) -ldl -o $@ \
	    -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete,--version-script,$(@D)/hidden.map

test-programs: $(OLD_DRIVERS) manuals

# make test-release: the tarball, the wheel and what is in it. It downloads packages, and builds three times.
RELEASE_TESTS := $(BUILD)/release/test-venv

$(RELEASE_TESTS)/made: tests/ship/requirements.txt
	$(call step,VENV,$(@D)) python3 -m venv $(@D)
	$(Q)$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	$(Q)touch $@

.PHONY: test-release
test-release: all $(OLD_DRIVERS) dist $(RELEASE_TESTS)/made
	$(Q)$(RELEASE_TESTS)/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-index $(DIST)/*.whl
	$(Q)CUFENCE_TEST_BUILD=$(abspath $(BUILD)) $(RELEASE_TESTS)/bin/pytest -q -rfEs -p no:cacheprovider tests/ship $(PYTEST_FLAGS)
