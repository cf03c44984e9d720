/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the kinds of file that get given by mistake, which would fail on every line. */
#ifndef TEXT_FOREIGN_FILE_H
#define TEXT_FOREIGN_FILE_H

#include "text/problems.h"

/* Tells whether it has reported a problem. `opening` is the first line that is not blank. */
bool report_foreign_file(struct problems *problems, const char *path, const char *opening);

#endif
