# The suites here drive the real libc10_cuda.so of several PyTorch releases on the simulated driver.
# These are the last release that cufence cannot stand behind, the first that it can, the one that tests/gpu was
# run with, and the newest. To try others, give PYTORCH_VERSIONS to make pytorch-files, and then to make test.
PYTORCH_VERSIONS ?= 2.0.1 2.1.0 2.11.0 2.16.0
PYTORCH_FILES := .deps/pytorch
PYTORCH_BUILD := $(BUILD)/tests/pytorch
PYTORCH_OBJ := $(BUILD)/obj/tests/pytorch
PYTORCH_FETCHED := $(notdir $(wildcard $(addprefix $(PYTORCH_FILES)/,$(PYTORCH_VERSIONS))))

.PHONY: pytorch-files $(PYTORCH_BUILD)/versions
pytorch-files:
	$(Q)python3 tools/scripts/fetch_pytorch.py $(PYTORCH_FILES) $(PYTORCH_VERSIONS)

$(PYTORCH_BUILD)/versions:
	@mkdir -p $(@D)
	$(Q)echo $(PYTORCH_VERSIONS) >$@

# The made-up runtime. A wheel asks for symbols whose version is the library's name.
RUNTIME_SOURCES := $(addprefix tests/pytorch/runtime/,runtime.c devices.c memory.c streams.c absent.c)
RUNTIMES := $(addprefix $(PYTORCH_BUILD)/runtime/libcudart.so.,11.0 12 13)

$(PYTORCH_OBJ)/runtime/%.o $(PYTORCH_OBJ)/loading/other_preload.o: ALL_CFLAGS += -fvisibility=default

$(PYTORCH_BUILD)/runtime/libcudart.so.12: $(PYTORCH_OBJ)/runtime/cuda12.o
$(PYTORCH_BUILD)/runtime/libcudart.so.13: $(PYTORCH_OBJ)/runtime/cuda13.o
$(RUNTIMES): $(call objects,$(RUNTIME_SOURCES)) | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared -Wl,-soname,$(@F),--default-symver,-Bsymbolic \
	    $^ $(BUILD)/sim/libcuda.so.1 -o $@

PYTORCH_LIBRARIES := $(PYTORCH_BUILD)/runtime/libnvidia-ml.so.1 $(PYTORCH_BUILD)/libother_preload.so
$(PYTORCH_BUILD)/runtime/libnvidia-ml.so.1: $(PYTORCH_OBJ)/runtime/nvml.o
$(PYTORCH_BUILD)/libother_preload.so: $(PYTORCH_OBJ)/loading/other_preload.o
$(PYTORCH_LIBRARIES):
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared $^ -ldl -o $@

# AddressSanitizer looks for __cxa_throw only at start-up, so libstdc++ must be there by then.
$(PYTORCH_BUILD)/import: $(PYTORCH_OBJ)/loading/import.o | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ -ldl \
	    -Wl,--no-as-needed $(if $(SANITIZE),-lstdc++) $(BUILD)/sim/libcuda.so.1 -o $@

# Each program is compiled once, and linked for each release: as a lazily bound executable, and as a module.
PYTORCH_PROGRAMS := $(filter-out program,$(basename $(notdir $(wildcard tests/pytorch/programs/*.c))))
PYTORCH_MODULES := bugs.so pools.so
PYTORCH_SHARED := $(call objects,tests/pytorch/programs/program.c tests/jobs/programs/scenario.c \
                                 examples/driver/support.c)

$(PYTORCH_OBJ)/programs/%.o: ALL_CFLAGS += -g -O0
$(PYTORCH_OBJ)/loading/copy_relocation.o: ALL_CFLAGS += -fno-pic

# These take a release. Wheels before 2.7 have libstdc++'s old std::string.
pytorch_minor = $(word 2,$(subst ., ,$(1)))
pytorch_string_abi = $(if $(filter 0 1 2 3 4 5 6,$(call pytorch_minor,$(1))),0,1)
pytorch_adapter = $(addprefix $(PYTORCH_OBJ)/adapter/$(1)/,allocator.o books.o)
pytorch_libraries = -L$(PYTORCH_FILES)/$(1)/lib -lc10_cuda -lc10 $(BUILD)/sim/libcuda.so.1 -ldl \
                    -Wl,-rpath-link,$(PYTORCH_BUILD)/runtime

define pytorch_release
$(PYTORCH_OBJ)/adapter/$(1)/%.o: tests/pytorch/adapter/%.cpp
	@mkdir -p $$(@D)
	$$(call step,CXX,$$< (PyTorch $(1))) $$(CXX) -std=c++20 -O0 -fPIC -Wall $(if $(CI),-Werror) -I. \
	    -DPYTORCH_MINOR=$(call pytorch_minor,$(1)) -D_GLIBCXX_USE_CXX11_ABI=$(call pytorch_string_abi,$(1)) \
	    -isystem $(PYTORCH_FILES)/$(1)/include -isystem $(CUDA_HOME)/include -MMD -MP -c $$< -o $$@

$(addprefix $(PYTORCH_BUILD)/$(1)/,$(PYTORCH_PROGRAMS)): $(PYTORCH_BUILD)/$(1)/%: $(PYTORCH_OBJ)/programs/%.o \
        $(PYTORCH_OBJ)/loading/copy_relocation.o $(PYTORCH_SHARED) $(call pytorch_adapter,$(1)) | $(RUNTIMES)
	@mkdir -p $$(@D)
	$$(call step,LD,$$@) $$(CXX) $$(ALL_LDFLAGS) -no-pie -Wl,-z,lazy $$^ $(call pytorch_libraries,$(1)) -o $$@

$(addprefix $(PYTORCH_BUILD)/$(1)/,$(PYTORCH_MODULES)): $(PYTORCH_BUILD)/$(1)/%.so: $(PYTORCH_OBJ)/programs/%.o \
        $(PYTORCH_SHARED) $(call pytorch_adapter,$(1)) | $(RUNTIMES)
	@mkdir -p $$(@D)
	$$(call step,LD,$$@) $$(CXX) $$(ALL_LDFLAGS) -shared $$^ $(call pytorch_libraries,$(1)) -o $$@

pytorch-programs: $(addprefix $(PYTORCH_BUILD)/$(1)/,$(PYTORCH_PROGRAMS) $(PYTORCH_MODULES))
endef
$(foreach version,$(PYTORCH_FETCHED),$(eval $(call pytorch_release,$(version))))

.PHONY: pytorch-programs
pytorch-programs: $(PYTORCH_BUILD)/versions $(PYTORCH_BUILD)/import $(PYTORCH_LIBRARIES)
test-programs: pytorch-programs

$(patsubst %.c,$(BUILD)/%,$(wildcard tests/pytorch/test_*.c)): $(call objects,tests/pytorch/release.c tests/jobs/job.c)
