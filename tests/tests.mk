# Every tests/**/test_*.c is one Check program, run from the project's root with CUFENCE_TEST_BUILD set.
# It links the helpers in tests/support and the command's code.
# One suite: make test ONLY=text. The suites run side by side; one at a time: make test TEST_JOBS=1
TEST_SOURCES := $(sort $(shell find tests -name 'test_*.c'))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))
SUPPORT_ARCHIVE := $(BUILD)/obj/support.a
# In the GPU bundle, the suites find their shared libraries where the command does.
BUNDLED_PATH := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../lib/cufence'

$(SUPPORT_ARCHIVE): $(call objects,$(wildcard tests/support/*.c))
	$(call step,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(SUPPORT_ARCHIVE) $(TOOL_ARCHIVE)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $(filter %.o,$^) $(SUPPORT_ARCHIVE) $(TOOL_ARCHIVE) \
	    $(TOOL_LIBS) $(BUNDLED_PATH) $(shell pkg-config --libs check) -o $@

# Other makefiles add what the suites run to test-programs.
.PHONY: test test-programs
test-programs: all $(TEST_PROGRAMS)

test: test-programs
	$(Q)CUFENCE_TEST_BUILD=$(abspath $(BUILD)) tests/run-suites.sh \
	    $(if $(ONLY),$(foreach p,$(TEST_PROGRAMS),$(if $(findstring $(ONLY),$(p)),$(p))),$(TEST_PROGRAMS))
