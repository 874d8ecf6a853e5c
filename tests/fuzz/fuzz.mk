# make fuzz: a short, seeded libFuzzer run of every tests/fuzz/fuzz_*.c, under ASan and UBSan.
# One of them, for longer: make fuzz-inspect FUZZ_RUNS=1000000 FUZZ_SEED=7
# A fuzzer's first line names the folder of its seeds, from the project's root: /* seeds: tests/images/data */
# It starts from a copy, in which *.zst seeds are also unpacked. A failing input is left in build/fuzz.
FUZZ_CC ?= clang-14
FUZZ_RUNS ?= 20000
FUZZ_SEED ?= 1
FUZZ_BUILD := build/fuzz
FUZZ_FLAGS := -O1 -g -pthread -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

$(FUZZ_BUILD)/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(call step,CC,$<) $(FUZZ_CC) $(SOURCE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZ_BUILD)/tools.a: $(patsubst %.c,$(FUZZ_BUILD)/%.o,$(TOOL_SOURCES))
	$(call step,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(FUZZ_NAMES:%=$(FUZZ_BUILD)/fuzz_%): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/tests/fuzz/%.o $(FUZZ_BUILD)/tools.a
	$(call step,LD,$@) $(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(TOOL_LIBS) -o $@

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ_BUILD)/fuzz_%
	$(Q)tests/fuzz/run.sh $< tests/fuzz/fuzz_$*.c -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS)

-include $(shell find $(FUZZ_BUILD) -name '*.d' 2>/dev/null)
