/* SPDX-License-Identifier: BSD-3-Clause */
/* From a flow of the engine to a record for the exporter. */
#include <stdlib.h>

#include "instance.h"

/*
 * Of a flow that ends while a state is restored. It waits until the run is sure to start: otherwise
 * the state stays as it was, and the next start would export it again.
 */
struct held_record {
	struct held_record *next;
	struct flow_record record;
	char label[];
};

static void hold(struct instance *instance, const struct flow_record *record)
{
	size_t label_size = strlen(record->label) + 1;
	struct held_record *copy = malloc(sizeof(*copy) + label_size);

	instance->lost_held_record |= !copy;
	if (!copy)
		return;
	*copy = (struct held_record){instance->held_records, *record};
	copy->record.label = memcpy(copy->label, record->label, label_size);
	instance->held_records = copy;
}

void instance_release_records(struct instance *instance)
{
	for (struct held_record *first; (first = instance->held_records); free(first)) {
		instance->held_records = first->next;
		if (instance->started)
			exporter_take(instance->exporter, &first->record);
	}
}

void instance_fill_record(const struct instance *instance, const struct cuckooflow_flow *flow,
                          const struct cuckooflow_traffic *traffic, struct flow_record *record)
{
	flow_key_from_public(&record->key, &flow->key, instance->options->key_options);
	record->traffic = instance_dated(instance, *traffic);
	record->action = flow->action;
	record->label = flow->label;
}

/* A record can hold packets from both sides of a cutoff, and then goes by the greater part. */
static struct cuckooflow_action action_taken(const struct instance *instance,
                                             const struct cuckooflow_flow *flow)
{
	struct cuckooflow_action action = flow->action;
	const struct cuckooflow_traffic *record = &flow->record;
	uint64_t half;

	if (instance->options->dry_run)
		return (struct cuckooflow_action){.kind = CUCKOOFLOW_ACTION_PASS};
	half = (action.in_bytes ? record->bytes + record->rev_bytes
	                        : record->packets + record->rev_packets) /
	       2;
	if (action.bound == CUCKOOFLOW_BOUND_CUTOFF &&
	    (action.in_bytes ? flow->connection.bytes : flow->connection.packets) >
	            action.amount + half)
		action.kind = CUCKOOFLOW_ACTION_DROP;
	return action;
}

static struct record_path path_of(const struct instance *instance, const struct cuckooflow_key *key,
                                  struct cuckooflow_action action, uint8_t ingress)
{
	struct record_path path = {.ingress = ingress,
	                           .dropped = action.kind == CUCKOOFLOW_ACTION_DROP};
	unsigned named = (unsigned)(cuckooflow_action_port(&action, key) + 1);
	/* A two-way flow passes what comes from the port that it forwards to. */
	bool is_return = action.kind == CUCKOOFLOW_ACTION_FORWARD &&
	                 instance->options->bidirectional && named == ingress;

	if (path.dropped || !instance->input.transmits)
		return path;
	if (named && !is_return)
		path.egress = named;
	else if (ingress)
		path.egress = instance->input.paired[ingress - 1] + 1;
	return path;
}

void instance_take_record(void *context, const struct cuckooflow_flow *flow,
                          enum cuckooflow_reason reason)
{
	struct instance *instance = context;
	struct flow_record record;

	if (instance->is_replaying)
		return;
	instance_fill_record(instance, flow, &flow->record, &record);
	record.reason = reason;
	if (instance->options->ipfix) {
		const struct cuckooflow_action action = action_taken(instance, flow);

		record.paths[0] = path_of(instance, &flow->key, action, flow->ingress);
		record.paths[1] = path_of(instance, &flow->key, action, flow->rev_ingress);
	}
	instance->record_count++;
	if (instance->started)
		exporter_take(instance->exporter, &record);
	else
		hold(instance, &record);
}
