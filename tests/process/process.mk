# The jobs and libraries that the process and journal suites run, in $(BUILD)/tests/process.
PROCESS_BUILD := $(BUILD)/tests/process
PROCESS_LINKED := $(addprefix $(PROCESS_BUILD)/,crowd endings overtaken stall)
PROCESS_UNLINKED := $(addprefix $(PROCESS_BUILD)/,bystander routes)
PROCESS_LIBRARIES := $(patsubst tests/process/libraries/%.c,$(PROCESS_BUILD)/lib%.so,$(wildcard tests/process/libraries/*.c))

test-programs: $(PROCESS_LINKED) $(PROCESS_UNLINKED) $(PROCESS_LIBRARIES) $(PROCESS_BUILD)/libunwinding.so \
               $(PROCESS_BUILD)/unknown/libc10_cuda.so $(PROCESS_BUILD)/sanitized

$(BUILD)/obj/tests/process/jobs/%.o $(BUILD)/obj/tests/process/libraries/%.o: ALL_CFLAGS += -O0 -fvisibility=default

$(PROCESS_LINKED): $(PROCESS_BUILD)/%: $(BUILD)/obj/tests/process/jobs/%.o $(call objects,examples/driver/support.c) \
                                       | $(BUILD)/sim/libcuda.so.1
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ $(BUILD)/sim/libcuda.so.1 -ldl -o $@

$(PROCESS_UNLINKED): $(PROCESS_BUILD)/%: $(BUILD)/obj/tests/process/jobs/%.o
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ -ldl -o $@

$(PROCESS_LIBRARIES): $(PROCESS_BUILD)/lib%.so: $(BUILD)/obj/tests/process/libraries/%.o
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared $^ -Wl,--no-as-needed -lm -ldl -o $@

$(PROCESS_BUILD)/unknown/libc10_cuda.so: tests/process/libraries/c10_cuda.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) -DWITH_CHECKPOINTS -fPIC -shared $< -o $@

$(PROCESS_BUILD)/libunwinding.so: tests/process/libraries/unwinding.cpp
	@mkdir -p $(@D)
	$(call step,CXX,$<) $(CXX) -fPIC -shared -pthread $< -o $@

$(PROCESS_BUILD)/sanitized: tests/process/jobs/bystander.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) -D_GNU_SOURCE -fsanitize=address $< -ldl -o $@

$(PROCESS_BUILD)/test_fault_sources: $(call objects,interpose/faults/kernel_log.c interpose/shared/fault_record.c \
                                                    interpose/base/time.c)
