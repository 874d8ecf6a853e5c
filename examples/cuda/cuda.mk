# make gpu-programs: the CUDA runtime examples, where there is an nvcc. Each holds its own copy of the runtime.
ifndef CUDA_EXAMPLE_FOLDER
CUDA_EXAMPLE_FOLDER := $(BUILD)/examples/cuda
# tools/scripts/setup.sh test fetches these headers. Without them, the examples on CUTLASS are left out.
CUTLASS_INCLUDE ?= $(wildcard .deps/cutlass/*/cutlass_library/source/include)
CUDA_EXAMPLE_SOURCES := $(filter-out $(if $(CUTLASS_INCLUDE),,examples/cuda/cutlass_%),$(wildcard examples/cuda/*.cu))
CUDA_EXAMPLES := $(patsubst %.cu,$(BUILD)/%,$(CUDA_EXAMPLE_SOURCES))
CUDA_EXAMPLE_VARIANTS := $(addprefix $(CUDA_EXAMPLE_FOLDER)/,overrun_sm80 overrun_ptx)
CUDA_EXAMPLE_CODE := -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]

$(CUDA_EXAMPLE_FOLDER)/overrun_sm80: CUDA_EXAMPLE_CODE := -gencode arch=compute_80,code=sm_80
$(CUDA_EXAMPLE_FOLDER)/overrun_ptx: CUDA_EXAMPLE_CODE := -gencode arch=compute_80,code=compute_80
$(CUDA_EXAMPLE_FOLDER)/per_thread_stream: CUDA_EXAMPLE_FLAGS := --default-stream per-thread
$(CUDA_EXAMPLE_FOLDER)/two_contexts: CUDA_EXAMPLE_FLAGS := -L$(CUDA_HOME)/lib64/stubs -lcuda
$(CUDA_EXAMPLE_FOLDER)/cutlass_%: CUDA_EXAMPLE_CODE := -gencode arch=compute_90a,code=sm_90a
$(CUDA_EXAMPLE_FOLDER)/cutlass_%: CUDA_EXAMPLE_FLAGS := -std=c++17 -DNDEBUG --expt-relaxed-constexpr \
                                  -isystem $(CUTLASS_INCLUDE) -L$(CUDA_HOME)/lib64/stubs -lcuda

$(CUDA_EXAMPLES): $(BUILD)/%: %.cu
$(CUDA_EXAMPLE_VARIANTS): examples/cuda/overrun.cu
$(CUDA_EXAMPLES) $(CUDA_EXAMPLE_VARIANTS): examples/cuda/example.cuh
	@mkdir -p $(@D)
	$(call step,NVCC,$@) $(NVCC) -g -lineinfo $(CUDA_EXAMPLE_CODE) $(filter %.cu,$^) $(CUDA_EXAMPLE_FLAGS) -o $@

.PHONY: gpu-programs
gpu-programs: $(if $(NVCC),$(CUDA_EXAMPLES) $(CUDA_EXAMPLE_VARIANTS))
endif
