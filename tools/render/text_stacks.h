/* The parts of a finding's text that show places in the job. Each is preceded by an empty line, if it has
 * anything to show. */
#pragma once

#include "tools/model/finding.h"
#include "tools/render/page.h"

void text_stacks_traces(struct page *page, const struct finding *finding);
/* The kernel's other arguments and the candidates. */
void text_stacks_lists(struct page *page, const struct finding *finding);
