$(BUILD)/tests/unit/test_unwind_cache: $(call objects,interpose/stacks/unwind_cache.c interpose/stacks/native.c interpose/base/loader.c \
    interpose/base/metadata.c interpose/base/lock.c interpose/base/time.c)
$(BUILD)/tests/unit/test_lock: $(call objects,interpose/base/lock.c interpose/base/time.c)
