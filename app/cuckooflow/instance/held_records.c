/* SPDX-License-Identifier: BSD-3-Clause */
#include "held_records.h"

#include <stdlib.h>

struct held_record {
	SLIST_ENTRY(held_record) link;
	struct flow_record record;
	char label[];
};

void held_records_add(struct held_records *held, const struct flow_record *record)
{
	size_t label_size = strlen(record->label) + 1;
	struct held_record *copy = malloc(sizeof(*copy) + label_size);

	if (!copy) {
		held->out_of_memory = true;
		return;
	}
	copy->record = *record;
	copy->record.label = memcpy(copy->label, record->label, label_size);
	SLIST_INSERT_HEAD(&held->list, copy, link);
}

void held_records_release(struct held_records *held, struct exporter *exporter)
{
	struct held_record *first;

	while ((first = SLIST_FIRST(&held->list))) {
		SLIST_REMOVE_HEAD(&held->list, link);
		if (exporter)
			exporter_take(exporter, &first->record);
		free(first);
	}
}
