/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps one copy of each distinct label, however many flows carry it. Control thread only. */
#ifndef FLOW_LABELS_H
#define FLOW_LABELS_H

#include <cuckoo/table.h>

#define LABELS_MAX 125000000U

struct label_set {
	struct cuckoo_table *table;
	size_t text_bytes;
};

/* Fails with -ENOMEM. Free the set either way; all zero is allowed. */
int label_set_init(struct label_set *set);
void label_set_free(struct label_set *set);

/* Returns the shared copy of `text`, or NULL when out of memory. */
const char *label_hold(struct label_set *set, const char *text);
/* Gives back what label_hold() returned. NULL is allowed. */
void label_drop(struct label_set *set, const char *text);

size_t label_set_bytes(const struct label_set *set);

#endif
