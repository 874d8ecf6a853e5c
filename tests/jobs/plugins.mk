# The plugins that programs/code.c opens.
IMAGE_PLUGINS := $(BUILD)/tests/jobs/programs/libimage.so $(BUILD)/tests/jobs/programs/libother_image.so

$(IMAGE_PLUGINS): tests/jobs/plugins/image.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(if $(findstring other,$(@F)),-DOTHER) -fPIC -shared $< -o $@

$(BUILD)/tests/jobs/test_code: | $(IMAGE_PLUGINS)
