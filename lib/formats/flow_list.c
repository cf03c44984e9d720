/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/flow_list.h"

#include <stdlib.h>

bool flow_list_resize(struct flow_list *list, size_t allocated)
{
	struct flow_row *rows = reallocarray(list->rows, allocated, sizeof(*rows));

	if (rows) {
		list->rows = rows;
		list->allocated = allocated;
	}
	return rows != NULL;
}

bool flow_list_pop(struct flow_list *list, struct flow_row *row)
{
	if (list->count == 0)
		return false;
	if (list->allocated - list->count >= FLOW_ROWS_STEP)
		flow_list_resize(list, list->count);
	*row = list->rows[--list->count];
	return true;
}

void flow_list_free(struct flow_list *list)
{
	free(list->rows);
	free(list->labels);
	*list = (struct flow_list){0};
}
