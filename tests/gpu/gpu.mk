# make test-gpu. Some of it: make test-gpu PYTEST_FLAGS='-k triton'
include examples/cuda/cuda.mk

gpu-programs: $(BUILD)/tests/jobs/programs/devices

.PHONY: test-gpu
test-gpu: test-programs gpu-programs
	$(Q)CUFENCE_TEST_BUILD=$(abspath $(BUILD)) PYTHON=$(GPU_PYTHON) tests/gpu/run.sh $(PYTEST_FLAGS)

# make gpu-bundle: the GPU suite, prebuilt, for a machine without the build's dependencies.
.PHONY: gpu-bundle
gpu-bundle: all gpu-programs $(addprefix $(BUILD)/,tests/jobs/test_matrix tests/jobs/test_waits tests/jobs/test_as_driver \
                                                     tests/jobs/test_naming tests/jobs/test_races tests/jobs/test_hidden \
                                                     tests/differential/test_differential checked/bin/cufence)
	$(call step,BUNDLE,$(BUILD)) tools/scripts/bundle.sh $(BUILD) $(BUILD)/cufence-gpu-tests.tar.gz
