/* SPDX-License-Identifier: BSD-3-Clause */
/* Entries in the order in which they came, linked by their numbers. Control thread only. */
#ifndef FLOW_AGE_LIST_H
#define FLOW_AGE_LIST_H

#include "flow/sparse_array.h"
#include "packet/key.h"

struct age_list {
	struct sparse_array links[FAMILY_COUNT];
	uint32_t oldest; /* these name entries, and are 0 for none */
	uint32_t newest;
};

/* Entry numbers stay below `limit`. Free it either way; all zero is allowed. */
bool age_list_init(struct age_list *list, size_t limit);
void age_list_free(struct age_list *list);
size_t age_list_bytes(const struct age_list *list);

/* Short of memory, it leaves the entry out. */
void age_list_append(struct age_list *list, enum ip_family family, uint32_t number);
/* The entry need not be in the list. */
void age_list_remove(struct age_list *list, enum ip_family family, uint32_t number);
/* Takes out the oldest. Returns false if there is none. */
bool age_list_pop(struct age_list *list, enum ip_family *family, uint32_t *number);

#endif
