# These suites call the library's own functions, as the checked library has them, on the simulated driver.
UNIT_SUITES := $(patsubst %.c,$(BUILD)/%,$(filter-out %/test_text.c %/test_stack.c,$(wildcard tests/unit/test_*.c)))
CORE_SOURCES := $(call sources,$(addprefix interpose/,base journal devices stacks timeline redzones buffers heap))

$(UNIT_SUITES): $(call checked_objects,$(CORE_SOURCES) tests/checked/heap_checker.c) \
                $(call objects,tests/unit/core.c examples/driver/support.c kernels/embedded.S) \
                $(call objects,interpose/base/arch/exceptions.S interpose/base/arch/detours.S) $(SIM)
$(UNIT_SUITES): private TOOL_LIBS += $(SIM) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../sim'
$(BUILD)/tests/unit/test_overdue: $(call checked_objects,$(addprefix interpose/launches/,launches.c overdue.c))
