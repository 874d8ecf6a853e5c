/* Getting tools/python/hook into a Python that is starting. */
#pragma once

/* The answer to getenv("PYTHONPATH"), given the environment's own. */
char *startup_answer_pythonpath(char *value);
