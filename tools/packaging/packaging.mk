# make install   into PREFIX, under DESTDIR. The tree can be moved afterwards.
# make dist      the tarball and the wheel, for old systems, in $(DIST)
PREFIX ?= /usr/local
DIST := $(BUILD)/dist
MANUAL := $(BUILD)/share/man/man1/cufence.1
COMPLETION := $(BUILD)/share/bash-completion/completions/cufence

.PHONY: install manuals dist options-page
manuals: $(MANUAL) $(COMPLETION)

$(MANUAL): tools/packaging/manual.awk
$(COMPLETION): tools/packaging/completion.awk
$(MANUAL) $(COMPLETION): $(COMMAND) tools/packaging/all-help.sh
	@mkdir -p $(@D)
	$(call step,GEN,$@) tools/packaging/all-help.sh $(COMMAND) \
	    | awk -v version=$(VERSION) -f $(filter %.awk,$^) > $@

install: all manuals
	$(call step,INSTALL,$(DESTDIR)$(PREFIX)) tools/packaging/install.sh $(BUILD) "$(DESTDIR)$(PREFIX)"

dist:
	+$(call step,DIST,$(DIST)) CUDA_HOME=$(CUDA_HOME) tools/packaging/dist.sh $(BUILD)/release $(DIST)

options-page: $(COMMAND)
	$(call step,GEN,docs/options.md) $(COMMAND) run --help \
	    | awk -f tools/packaging/options.awk > docs/options.md
