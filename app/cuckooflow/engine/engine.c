/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "first_load.h"
#include "save_job.h"

#define CALENDAR_DRIFT_MAX 1000 /* microseconds */

struct flow_record engine_dated(const struct engine *engine, struct flow_record record)
{
	record.first += engine->calendar_offset;
	record.last += engine->calendar_offset;
	return record;
}

static void take_record(void *context, const struct flow_record *record)
{
	struct engine *engine = context;
	struct flow_record dated = engine_dated(engine, *record);

	if (!engine->started) {
		held_records_add(&engine->held_records, record);
		return;
	}
	engine->record_count++;
	exporter_take(engine->exporter, &dated);
}

const char *engine_explain(const struct engine *engine, int error)
{
	if (error == -ENOSPC)
		return engine->options->table == TABLE_RTE_HASH
		               ? "the table is full, and rte_hash does not grow; raise --capacity"
		               : "the table is full; raise --max-flows";
	if (error == -E2BIG)
		return "there are more than 65,535 different actions; use fewer";
	if (engine->options->mode == MODE_REPLAY)
		return "out of memory; free some, or lower --capacity";
	return "out of memory; provide more (hugepages, or a larger -m under --no-huge), "
	       "or lower --capacity";
}

static bool create_classifiers(struct engine *engine)
{
	size_t size = engine->input.workers * sizeof(*engine->classifiers);

	engine->classifiers = aligned_alloc(_Alignof(struct classifier), size);
	if (!engine->classifiers)
		return false;
	memset(engine->classifiers, 0, size);
	for (unsigned i = 0; i < engine->input.workers; i++) {
		if (!classifier_init(&engine->classifiers[i], engine->options, &engine->keeper, i))
			return false;
	}
	return true;
}

static void follow_calendar(struct engine *engine)
{
	uint64_t offset;
	uint64_t before;

	if (!engine->input.is_live)
		return;
	/* Being descheduled between the two readings would look like a step of the calendar. */
	do {
		before = live_clock();
		offset = system_clock(CLOCK_REALTIME) - before;
	} while (live_clock() - before > CALENDAR_DRIFT_MAX / 4);
	/* Following every wobble would show one packet at different times. */
	if (llabs((int64_t)(offset - engine->calendar_offset)) > CALENDAR_DRIFT_MAX)
		engine->calendar_offset = offset;
}

bool engine_open(struct engine *engine, const struct options *options,
                 const struct engine_input *input)
{
	bool exports = options->records || options->ipfix;

	*engine = (struct engine){.options = options, .input = *input};
	follow_calendar(engine);
	if (!first_load(engine, (struct record_sink){exports ? take_record : NULL, engine}))
		return false;
	if (!create_classifiers(engine)) {
		report("cannot set up the workers: %s", engine_explain(engine, -ENOMEM));
		return false;
	}
	engine->exporter = exporter_open(options, !input->is_live);
	return engine->exporter && output_open(&engine->summary, options->summary);
}

void engine_start(struct engine *engine)
{
	exporter_start(engine->exporter);
	engine->started = true;
	held_records_release(&engine->held_records, &engine->table->config.records);
	output_empty(&engine->summary);
	engine_tend(engine);
}

bool engine_tend(struct engine *engine)
{
	bool more;

	follow_calendar(engine);
	more = keeper_tend(&engine->keeper);
	more |= jobs_tend(&engine->jobs, engine);
	exporter_tend(engine->exporter);
	return more;
}

struct stats engine_stats(const struct engine *engine)
{
	struct cuckoo_table_stats table = flow_table_stats(engine->table);
	struct stats stats = {
		{[STAT_FLOWS] = table.count,
	         [STAT_CAPACITY] = table.capacity,
	         [STAT_MEMORY_BYTES] = table.memory_bytes +
	                               miss_policy_bytes(&keeper_regime(&engine->keeper)->policy),
	         [STAT_LEARNED] = engine->keeper.learned,
	         [STAT_EXPIRED] = engine->keeper.ageing.expired,
	         [STAT_LEARN_REFUSED] = engine->keeper.refused,
	         [STAT_RECORDS] = engine->record_count,
	         [STAT_RECORDS_LOST] = exporter_lost(engine->exporter)}};

	for (unsigned i = 0; i < engine->input.workers; i++)
		classifier_add_stats(&engine->classifiers[i], &stats);
	if (engine->input.add_stats)
		engine->input.add_stats(engine->input.context, &stats);
	return stats;
}

/* From files nothing need be lost, so a loss is a failure. */
static bool learned_all(const struct engine *engine, const struct stats *stats)
{
	uint64_t refused = stats->values[STAT_LEARN_REFUSED];
	char count[COUNT_TEXT_SIZE];

	if (refused == 0 || engine->input.is_live)
		return true;
	report("%s packet%s got no flow entry, and no record: %s", format_count(count, refused),
	       plural(refused),
	       engine_explain(engine, engine->keeper.hit_limit ? -ENOSPC : -ENOMEM));
	return false;
}

bool engine_finish(struct engine *engine)
{
	struct stats stats;
	bool good;

	exporter_be_patient(engine->exporter);
	keeper_finish(&engine->keeper);
	flow_table_export_all(engine->table);
	good = exporter_finish(engine->exporter);
	if (engine->options->state)
		good = save_at_exit(engine) && good;
	stats = engine_stats(engine);
	good = learned_all(engine, &stats) && good;
	if (engine->summary.stream) {
		json_t *summary = stats_to_json(&stats, STAT_COUNT);

		json_dumpf(summary, engine->summary.stream, 0);
		fputc('\n', engine->summary.stream);
		json_decref(summary);
	}
	return output_close(&engine->summary) && good;
}

void engine_close(struct engine *engine)
{
	output_close(&engine->summary);
	held_records_release(&engine->held_records, NULL);
	exporter_free(engine->exporter);
	for (unsigned i = 0; engine->classifiers && i < engine->input.workers; i++)
		classifier_free(&engine->classifiers[i]);
	free(engine->classifiers);
	keeper_free(&engine->keeper);
	flow_table_destroy(engine->table);
}
