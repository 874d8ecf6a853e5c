# make            the command and the library, in build/
# make demo       find a real bug in an example
# make test       the suites that need no GPU
# make test-gpu   the suites that need one
# make lint       format, static analysis, include order, Python
# make bench      speed, compared with other tools
# make fuzz       a short run of each fuzzer
# make install    into PREFIX
# make dist       the tarball and the wheel; make test-release tries them
#
# Each step prints one line. V=1 prints the commands instead, and make -s prints neither.

# A recipe line starts with $(call step,LABEL,file), or with $(Q) if it has nothing to announce.
VERBOSE := $(filter 1,$(V))
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
Q := $(if $(VERBOSE),,@)
step = $(Q)$(if $(VERBOSE)$(SILENT),,printf '%-7s %s\n' $(1) "$(2)";)

VERSION := $(shell cat VERSION)
SANITIZE ?=
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))

CUDA_HOME ?= $(shell tools/scripts/find-cuda.sh)
CUDA_HOME := $(CUDA_HOME)
ifeq ($(CUDA_HOME)$(filter clean,$(MAKECMDGOALS)),)
$(error No cuda.h from CUDA 13 or later was found. tools/scripts/setup.sh fetches it; or set CUDA_HOME)
endif
NVCC ?= $(wildcard $(CUDA_HOME)/bin/nvcc)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla $(if $(CI),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -DHASH_NONFATAL_OOM=1 -DCUFENCE_VERSION='"$(VERSION)"' -I. \
                -isystem $(CUDA_HOME)/include
# The library is preloaded, so its thread-local variables can be in static storage.
$(BUILD)/obj/interpose/%.o $(BUILD)/obj/shim/%.o: TLS_MODEL := -ftls-model=initial-exec
# Each launch passes through a dozen of the library's files, so link-time optimisation pays. A string instruction
# takes longer to start than a small record takes to clear.
GCC_FOR_SPEED := -flto -fno-plt -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
WHOLE_PROGRAM ?= $(if $(SANITIZE),,$(if $(shell $(CC) -v 2>&1 | grep '^gcc version'),$(GCC_FOR_SPEED)))
WHOLE_PROGRAM := $(WHOLE_PROGRAM)
ALL_CFLAGS = $(SOURCE_FLAGS) $(WARNINGS) $(SANITIZER_FLAGS) -fPIC -fvisibility=hidden $(TLS_MODEL) -pthread $(CFLAGS)
ALL_LDFLAGS = $(SANITIZER_FLAGS) -pthread -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

# The code that the command shares with the library.
SHARED_SOURCES := $(call sources,interpose/shared) shim/driver.c
TOOL_SOURCES := $(filter-out tools/main.c tools/bench/%,$(call sources,tools)) $(SHARED_SOURCES)
TOOL_LIBS = $(shell pkg-config --libs jansson libdw libelf libzstd liblz4 zlib libzip) -liberty -ldl -lm

LIBRARY_SOURCES := $(call sources,shim interpose) $(wildcard interpose/base/arch/*.S) kernels/embedded.S

LIBRARY := $(BUILD)/lib/libcufence.so
COMMAND := $(BUILD)/bin/cufence
TOOL_ARCHIVE := $(BUILD)/obj/tools.a

$(call objects,$(filter-out $(SHARED_SOURCES),$(call sources,interpose)) shim/exports.c): ALL_CFLAGS += $(WHOLE_PROGRAM)

.PHONY: all demo bench clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(COMMAND) $(LIBRARY)

$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.S
	@mkdir -p $(@D)
	$(call step,AS,$<) $(CC) -I. $(ASSEMBLER_FLAGS) -MMD -MP -c $< -o $@

# A sanitizer's runtime calls this file's functions while it is still starting, so they are not instrumented.
$(call objects,shim/lookup.c): SANITIZER_FLAGS :=

KERNEL_TARGETS := -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
                  -gencode arch=compute_75,code=compute_75
FATBIN := $(if $(NVCC),$(BUILD)/obj/kernels/redzones.fatbin)

$(BUILD)/obj/kernels/%.fatbin: kernels/%.cu kernels/%.h
	@mkdir -p $(@D)
	$(call step,NVCC,$@) $(NVCC) -fatbin -O3 -I. $(KERNEL_TARGETS) $< -o $@

$(call objects,kernels/embedded.S): $(FATBIN)
$(call objects,kernels/embedded.S): ASSEMBLER_FLAGS := $(if $(FATBIN),-DFATBIN='"$(FATBIN)"')

# The library links libc alone. It is never unloaded, because frees arrive until the very end of a process.
$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) -shared $(ALL_LDFLAGS) $(if $(WHOLE_PROGRAM),-flto -flto-partition=one) \
	    -Wl,-z,nodelete,-z,defs,-soname,$(@F) $^ -ldl -o $@
	$(if $(FATBIN),,@echo "No nvcc: built without the GPU kernels. Redzones will be checked by copies.")

$(TOOL_ARCHIVE): $(call objects,$(TOOL_SOURCES))
	$(call step,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(COMMAND): $(call objects,tools/main.c) $(TOOL_ARCHIVE)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/cufence' \
	    $^ $(TOOL_LIBS) -o $@

demo: all
	$(Q)tools/scripts/demo.sh $(BUILD)

clean:
	$(call step,CLEAN,build) rm -rf build

include $(sort $(wildcard interpose/frontends/*/*.mk tests/*.mk tests/*/*.mk examples/*.mk tools/*/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
