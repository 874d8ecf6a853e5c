# The plugins that programs/code.c opens.
IMAGE_PLUGINS := $(BUILD)/tests/jobs/programs/libimage.so $(BUILD)/tests/jobs/programs/libother_image.so

$(IMAGE_PLUGINS): tests/jobs/plugins/image.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(if $(findstring other,$(@F)),-DOTHER) -fPIC -shared $< -o $@

$(BUILD)/tests/jobs/test_code: | $(IMAGE_PLUGINS)

# What programs/rays.c opens.
MADE_UP_OPTIX := $(BUILD)/tests/jobs/programs/libnvoptix.so

$(MADE_UP_OPTIX): tests/jobs/plugins/optix.c tests/jobs/plugins/optix.h
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(SOURCE_FLAGS) $(WARNINGS) -fPIC -shared $< -ldl -o $@

$(BUILD)/tests/jobs/test_optix: | $(MADE_UP_OPTIX)
