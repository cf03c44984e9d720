/* SPDX-License-Identifier: BSD-3-Clause */
#include "flood_json.h"

#include "decider_json.h"
#include "packet/key_text.h"
#include "reply.h"

#define VECTOR_NAMES_SIZE 512U

json_t *match_to_json(const struct cuckooflow_mitigation *mitigation)
{
	json_t *match = json_object();

	for (size_t i = 0; i < mitigation->cells_count; i++)
		json_object_set_new(match, mitigation->cells[i].column,
		                    json_string(mitigation->cells[i].value));
	return match;
}

static json_t *action_to_json(const struct cuckooflow_mitigation *mitigation)
{
	return json_string(mitigation->challenges ? "challenge" : ACTION_TEXT(&mitigation->action));
}

static json_t *id_to_json(uint32_t id)
{
	return id ? json_integer(id) : json_null();
}

json_t *mitigation_to_json(const struct cuckooflow_mitigation *mitigation)
{
	/* clang-format off */
	return json_pack("{so so so ss so sI sI so}",
	                 "id", id_to_json(mitigation->id),
	                 "match", match_to_json(mitigation),
	                 "action", action_to_json(mitigation),
	                 "label", mitigation->label,
	                 "ttl", seconds_left(mitigation->ttl),
	                 "packets", (json_int_t)mitigation->packets,
	                 "bytes", (json_int_t)mitigation->bytes,
	                 "incident", id_to_json(mitigation->incident));
	/* clang-format on */
}

static json_t *vector_to_json(const struct cuckooflow_vector *vector)
{
	const struct cuckooflow_mitigation *remedy = &vector->remedy;

	/* clang-format off */
	return json_pack("{ss so sI so so}",
	                 "name", vector->name,
	                 "match", match_to_json(remedy),
	                 "packets", (json_int_t)vector->packets,
	                 "action", action_to_json(remedy),
	                 "mitigation", id_to_json(remedy->id));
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

/* Each name once, with commas between. Returns `text`. */
static const char *format_vector_names(char text[VECTOR_NAMES_SIZE],
                                       const struct cuckooflow_incident *incident)
{
	*text = '\0';
	for (size_t i = 0; i < incident->vectors_count; i++) {
		const char *name = incident->vectors[i].name;
		const size_t used = strlen(text);
		size_t first = 0;

		while (strcmp(incident->vectors[first].name, name) != 0)
			first++;
		if (first == i)
			snprintf(text + used, VECTOR_NAMES_SIZE - used, "%s%s", i > 0 ? ", " : "",
			         name);
	}
	return text;
}

json_t *incident_to_line(const struct instance *instance,
                         const struct cuckooflow_incident *incident)
{
	char counts[4][COUNT_TEXT_SIZE];
	char names[VECTOR_NAMES_SIZE];
	char start[TIME_TEXT_SIZE];
	char text[PREFIX_TEXT_SIZE];
	struct prefix target;

	prefix_from_public(&target, &incident->target);
	return json_sprintf("incident %u at %s (%s) began %s and %s: up to %s pps and %s bit/s, %s "
	                    "of %s packets "
	                    "dropped",
	                    incident->id, prefix_format(text, &target),
	                    format_vector_names(names, incident),
	                    format_time(start, incident->start + instance->calendar_offset),
	                    incident->has_ended      ? "has ended"
	                    : incident->is_protected ? "is being mitigated"
	                                             : "is only reported",
	                    format_count(counts[0], incident->peak_packets),
	                    format_count(counts[1], incident->peak_bytes * CHAR_BIT),
	                    format_count(counts[2], incident->dropped),
	                    format_count(counts[3], incident->packets));
}

void instance_note_incident(void *context, const struct cuckooflow_incident *incident)
{
	const struct instance *instance = context;
	json_t *line = incident_to_line(instance, incident);

	event_log_add(instance->events, "incident", 0, incident_to_json(instance, incident));
	if (line)
		report("%s", json_string_value(line));
	json_decref(line);
}
