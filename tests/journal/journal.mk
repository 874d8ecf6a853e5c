# make bench-journals: the time to report many made-up journals, and long ones.
JOURNAL_BUILD := $(BUILD)/tests/journal
JOURNAL_SAMPLE := $(call objects,tests/journal/sample.c)

$(addprefix $(JOURNAL_BUILD)/,test_ranks test_reading test_wording): $(JOURNAL_SAMPLE)

$(JOURNAL_BUILD)/bench_journals: $(call objects,tests/journal/bench_journals.c tools/text/arena.c) $(JOURNAL_SAMPLE)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) $^ -o $@

.PHONY: bench bench-journals
bench: bench-journals

bench-journals: $(JOURNAL_BUILD)/bench_journals $(COMMAND)
	$(Q)folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && $< $(COMMAND) "$$folder"
