DOCTOR_MACHINE := $(BUILD)/tests/doctor/machine.so

test-programs: $(DOCTOR_MACHINE)

$(DOCTOR_MACHINE): $(call objects,tests/doctor/machine.c)
	@mkdir -p $(@D)
	$(call step,LD,$@) $(CC) $(ALL_LDFLAGS) -shared $^ -ldl -o $@
