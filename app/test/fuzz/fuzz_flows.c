/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows files. What is accepted must read the same after being written as `list` writes it. */
#include "formats/flows_file.h"
#include "support.h"

static void print_row(FILE *out, const struct flow_list *list, const struct flow_row *row)
{
	struct flow_key key = flow_row_key(row);
	char src[ADDRESS_TEXT_SIZE];
	char dst[ADDRESS_TEXT_SIZE];
	char action[CUCKOOFLOW_ACTION_TEXT_SIZE];

	fprintf(out, "%u,%s,%u,%s,%u,%s,", key.proto,
	        format_address(src, key.family, flow_key_src(&key)), key.sport,
	        format_address(dst, key.family, flow_key_dst(&key)), key.dport,
	        cuckooflow_action_format(action, &row->action));
	write_csv_field(out, flow_list_label(list, row), false);
	fprintf(out, ",%u\n", row->ttl);
}

static bool read_list(struct flow_list *list, const char *path, bool bidirectional)
{
	const struct flow_list_options options = {.default_action.kind = CUCKOOFLOW_ACTION_PASS,
	                                          .ports = FUZZ_PORTS,
	                                          .max_flows = 16,
	                                          .bidirectional = bidirectional};

	return flow_list_read(list, &path, 1, &options, NULL);
}

static void check_writes_back(const struct flow_list *list, bool bidirectional)
{
	static const char header[] = "proto,src,sport,dst,dport,action,label,ttl\n";
	struct memory_file file = memory_file_of(header, strlen(header));
	struct flow_list again;

	for (size_t i = list->count; i-- > 0;)
		print_row(file.stream, list, &list->rows[i]);
	fflush(file.stream);
	require(read_list(&again, file.path, bidirectional) && again.count == list->count);
	for (size_t i = 0; i < list->count; i++) {
		const struct flow_row *row = &list->rows[i];
		const struct flow_row *copy = &again.rows[i];
		const char *label = flow_list_label(list, row);

		require(memcmp(&row->key, &copy->key, sizeof(row->key)) == 0);
		require(row->reversed == copy->reversed && row->ttl == copy->ttl);
		require(action_equal(&row->action, &copy->action));
		require(strcmp(label, flow_list_label(&again, copy)) == 0);
		require(is_utf8(label, strlen(label)));
	}
	flow_list_free(&again);
	fclose(file.stream);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	bool bidirectional = size % 2;
	struct flow_list list;

	if (read_list(&list, file.path, bidirectional))
		check_writes_back(&list, bidirectional);
	else
		require(has_reported());
	flow_list_free(&list);
	fclose(file.stream);
}
