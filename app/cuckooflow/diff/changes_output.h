/* SPDX-License-Identifier: BSD-3-Clause */
/* What a diff found: its largest groups as JSON, and every flow as CSV. */
#ifndef APP_CHANGES_OUTPUT_H
#define APP_CHANGES_OUTPUT_H

#include <jansson.h>

#include "changes.h"

/*
 * Gives the report's member "changes", and writes the rows to `csv` unless that is NULL. The
 * changes are used up. Reports why, if it returns NULL.
 */
json_t *changes_conclude(struct changes *changes, FILE *csv);

#endif
