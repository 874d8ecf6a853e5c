/* Targets and versions as text. The rules for what runs where are declared in image.h. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

/* From text that starts like "90a". The arch is 0 when it does not. */
struct image_target target_parse(struct span text, enum image_code code);
/* 118 from text that starts like "11.8", else 0. */
unsigned target_parse_version(struct span text);
/* SASS before PTX, then by architecture and suffix. */
bool target_before(struct image_target one, struct image_target other);
bool target_equal(struct image_target one, struct image_target other);
