/* SPDX-License-Identifier: BSD-3-Clause */
/* The order of a flow list. */
#ifndef FORMATS_FLOW_SORT_H
#define FORMATS_FLOW_SORT_H

#include "formats/flow_list.h"

/* Negative, zero or positive: by family, addresses, zone, protocol and ports. */
int flow_key_order(const struct flow_key *a, const struct flow_key *b);
/* Falling by key, and for one key in the order read. */
void flow_rows_sort(struct flow_row *rows, size_t count);

#endif
