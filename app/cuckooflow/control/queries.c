/* SPDX-License-Identifier: BSD-3-Clause */
#include "queries.h"

#include <stdlib.h>

#include "export/record_text.h"
#include "flow/ledger.h"

json_t *read_key(const char *const fields[KEY_FIELDS], struct flow_key *key)
{
	struct key_notes notes;
	const char *problem = flow_key_parse(fields, key, &notes);

	return problem ? failure("%s '%s' %s", key_field_names[notes.bad_field],
	                         fields[notes.bad_field], problem)
	               : NULL;
}

json_t *find_flow(const struct engine *engine, const char *const fields[KEY_FIELDS],
                  struct flow **flow)
{
	struct flow_key key;
	json_t *failed = read_key(fields, &key);

	*flow = failed ? NULL : flow_table_find(engine->table, &key);
	return failed || *flow ? failed : failure("no such flow; list shows those there are");
}

const char *flow_origin(const struct flow *flow)
{
	return flow->learned ? "learned" : "configured";
}

json_t *describe_flow(const struct engine *engine, const struct flow *flow)
{
	struct flow_record record = engine_dated(engine, ledger_totals(engine->table, flow));
	json_t *object = flow_to_json(&record, engine->options->bidirectional);

	json_object_set_new(object, "ttl",
	                    json_integer(ageing_ttl_left(&engine->keeper.ageing, flow)));
	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	return object;
}

json_t *query_top(const struct engine *engine, size_t wanted)
{
	struct top_flows top = {calloc(wanted, sizeof(*top.places)), wanted};
	json_t *flows = json_array();

	if (top.places)
		top_flows_scan(&top, engine->table);
	for (size_t i = 0; i < top.count; i++)
		json_array_append_new(
			flows, describe_flow(engine, flow_table_find(engine->table,
		                                                     &top.places[i].record.key)));
	free(top.places);
	return flows;
}
