/* SPDX-License-Identifier: BSD-3-Clause */
#include "first_load.h"

#include <errno.h>

#include "change_job.h"
#include "restore.h"

#define SPARE_CAPACITY 64000U

static int create_table(struct engine *engine, const struct flow_list *flows, uint64_t saved,
                        struct record_sink records)
{
	const struct options *options = engine->options;
	struct flow_table_config config = {
		.kind = options->table == TABLE_RTE_HASH ? &store_rte_hash : &store_cuckoo,
		.prefilter = options->prefilter,
		.capacity = options->capacity,
		.max_flows = options->max_flows,
		.expected = {flows->family_counts[FAMILY_IPV4], flows->family_counts[FAMILY_IPV6]},
		.bidirectional = options->bidirectional,
		.readers = engine->input.workers,
		.records = records,
	};

	if (options->capacity == OPTION_UNSET) {
		/* A table that grows finds out by itself which family the saved flows are of. */
		size_t wanted =
			RTE_MAX(flows->count + SPARE_CAPACITY, config.kind->grows ? 0 : saved);

		config.capacity = RTE_MIN(wanted, options->max_flows);
	}
	if (config.capacity < flows->count && !config.kind->grows)
		return -ENOSPC;
	config.capacity = RTE_MAX(config.capacity, flows->count);
	if (flow_table_create(&config, &engine->table) != 0 ||
	    !keeper_init(&engine->keeper, options, engine->table, engine->input.is_live))
		return -ENOMEM;
	return 0;
}

static int install_flow(struct engine *engine, const struct flow_list *flows,
                        const struct flow_row *row)
{
	const struct flow_settings settings = {&row->action, flow_list_label(flows, row)};
	struct flow_key key = flow_row_key(row);
	int error = flow_table_set(engine->table, &key, &settings);

	if (!error && row->ttl &&
	    !keeper_set_ttl(&engine->keeper, flow_table_find(engine->table, &key), row->ttl))
		return -ENOMEM;
	return error;
}

/* Not a changeover: this frees the rows as it goes, so that they and the table never add up. */
static int install_flows(struct engine *engine, struct flow_list *flows)
{
	struct flow_row rows[CUCKOO_BURST_MAX];
	const struct flow_key *keys[CUCKOO_BURST_MAX];
	int error = 0;

	while (!error && flows->count > 0) {
		unsigned count = 0;

		for (; count < CUCKOO_BURST_MAX && flow_list_pop(flows, &rows[count]); count++)
			keys[count] = &rows[count].key;
		flow_table_prefetch(engine->table, keys, count);
		for (unsigned i = 0; !error && i < count; i++)
			error = install_flow(engine, flows, &rows[i]);
	}
	return error;
}

static int install_policy(struct engine *engine, struct policy_files *files)
{
	keeper_publish_regime(&engine->keeper, &(struct regime){.policy = files->misses});
	files->misses = (struct miss_policy){0};
	engine->filled_files = files->filled;
	return install_flows(engine, &files->flows);
}

static int reload_over_state(struct engine *engine, struct policy_files *files)
{
	int error = reload_now(engine, files);

	return engine->held_records.out_of_memory ? -ENOMEM : error;
}

static bool went_well(const struct engine *engine, int error)
{
	if (error)
		report("cannot set up the flow table: %s", engine_explain(engine, error));
	return !error;
}

bool first_load(struct engine *engine, struct record_sink records)
{
	struct policy_files files = {0};
	struct state_reader state;
	bool good = restore_open(&state, engine->options) &&
	            policy_files_read(&files, engine->options, engine->input.ports, stderr) &&
	            went_well(engine, create_table(engine, &files.flows, state.count, records)) &&
	            restore_flows(engine, &state) &&
	            went_well(engine, state.count > 0 ? reload_over_state(engine, &files)
	                                              : install_policy(engine, &files));

	policy_files_free(&files);
	state_reader_close(&state);
	return good;
}
