/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/flow_merge.h"

#include "formats/flow_sort.h"

struct merge {
	struct flow_list *list;
	const char *const *paths;
	struct problems *problems;
};

/* The flow keeps the first label given, and lives as long as any of its rows asks. */
static void combine(struct flow_row *kept, const struct flow_row *later)
{
	if (kept->label == 0)
		kept->label = later->label;
	if (kept->ttl != 0 && (later->ttl == 0 || later->ttl > kept->ttl))
		kept->ttl = later->ttl;
}

static void merge_row(struct merge *merge, struct flow_row *kept, const struct flow_row *later)
{
	char actions[2][CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (kept->from_records && kept->file == later->file)
		*kept = *later;
	else if (!action_equal(&kept->action, &later->action))
		problem_at(
			merge->problems, merge->paths[later->file], later->line,
			"this flow has action %s here, but %s at %s:%u; keep one of the two rows",
			cuckooflow_action_format(actions[0], &later->action),
			cuckooflow_action_format(actions[1], &kept->action),
			merge->paths[kept->file], kept->line);
	else
		combine(kept, later);
	merge->list->repeats++;
}

/* With `same_file_only`, rows of different files stay apart. */
static void merge_neighbours(struct merge *merge, bool same_file_only)
{
	struct flow_list *list = merge->list;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct flow_row *row = &list->rows[i];

		if (kept > 0 && flow_key_order(&list->rows[kept - 1].key, &row->key) == 0 &&
		    (!same_file_only || list->rows[kept - 1].file == row->file))
			merge_row(merge, &list->rows[kept - 1], row);
		else
			list->rows[kept++] = *row;
	}
	list->count = kept;
}

/* A records file must settle on its last row before it is compared with other files. */
void flow_list_merge(struct flow_list *list, bool across_files, const char *const paths[],
                     struct problems *problems)
{
	struct merge merge = {list, paths, problems};

	flow_rows_sort(list->rows, list->count);
	merge_neighbours(&merge, true);
	if (across_files)
		merge_neighbours(&merge, false);
}
