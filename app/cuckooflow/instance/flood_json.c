/* SPDX-License-Identifier: BSD-3-Clause */
#include "flood_json.h"

#include "decider_json.h"
#include "packet/key_text.h"

static json_t *match_to_json(const struct cuckooflow_mitigation *mitigation)
{
	json_t *match = json_object();

	for (size_t i = 0; i < mitigation->cells_count; i++)
		json_object_set_new(match, mitigation->cells[i].column,
		                    json_string(mitigation->cells[i].value));
	return match;
}

static json_t *vector_to_json(const struct cuckooflow_vector *vector)
{
	const struct cuckooflow_mitigation *remedy = &vector->remedy;

	/* clang-format off */
	return json_pack("{ss so sI ss so}",
	                 "name", vector->name,
	                 "match", match_to_json(remedy),
	                 "packets", (json_int_t)vector->packets,
	                 "action", remedy->challenges ? "challenge" : ACTION_TEXT(&remedy->action),
	                 "mitigation", remedy->id ? json_integer(remedy->id) : json_null());
	/* clang-format on */
}

json_t *incident_to_json(const struct instance *instance,
                         const struct cuckooflow_incident *incident)
{
	json_t *vectors = json_array();
	json_t *droppers = json_array();
	char times[2][TIME_TEXT_SIZE];
	char text[PREFIX_TEXT_SIZE];
	struct prefix target;

	prefix_from_public(&target, &incident->target);
	format_time(times[0], incident->start + instance->calendar_offset);
	format_time(times[1], incident->last + instance->calendar_offset);
	for (size_t i = 0; i < incident->vectors_count; i++)
		json_array_append_new(vectors, vector_to_json(&incident->vectors[i]));
	for (size_t i = 0; i < incident->droppers_count; i++)
		json_array_append_new(droppers, decider_to_json(&incident->droppers[i]));
	/* clang-format off */
	return json_pack("{sI ss ss? ss ss sI sI sI sI sI sI so so}",
	                 "id", (json_int_t)incident->id,
	                 "start", times[0],
	                 "end", incident->has_ended ? times[1] : NULL,
	                 "last", times[1],
	                 "target", prefix_format(text, &target),
	                 "packets", (json_int_t)incident->packets,
	                 "bytes", (json_int_t)incident->bytes,
	                 "peak_pps", (json_int_t)incident->peak_packets,
	                 "peak_bps", (json_int_t)incident->peak_bytes * CHAR_BIT,
	                 "sources", (json_int_t)incident->sources,
	                 "dropped", (json_int_t)incident->dropped,
	                 "dropped_by", droppers,
	                 "vectors", vectors);
	/* clang-format on */
}

json_t *incidents_to_json(const struct instance *instance)
{
	const struct cuckooflow_incident *incident;
	json_t *rows = json_array();

	for (uint32_t id = 0; (incident = cuckooflow_next_incident(instance->engine, id));
	     id = incident->id)
		json_array_append_new(rows, incident_to_json(instance, incident));
	return rows;
}
