/* SPDX-License-Identifier: BSD-3-Clause */
/* Settles the rows that name the same flow. */
#ifndef FORMATS_FLOW_MERGE_H
#define FORMATS_FLOW_MERGE_H

#include "formats/flow_list.h"
#include "text/problems.h"

/*
 * Sorts the list, leaves one row for each flow, and reports rows that disagree. `across_files` is
 * for when no file is half read.
 */
void flow_list_merge(struct flow_list *list, bool across_files, const char *const paths[],
                     struct problems *problems);

#endif
