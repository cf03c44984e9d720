/* SPDX-License-Identifier: BSD-3-Clause */
#include "telemetry.h"

#include <unistr.h>

#include <rte_telemetry.h>

#include "base/dpdk_compat.h"
#include "queries.h"

#define TOP_DEFAULT 10U
#define TOP_MAX 24U /* so many of the longest flows fit DPDK's 16 KiB reply */

/* Held by whoever may touch the engine. A waiting query holds `queue` too, and so goes next. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static const struct engine *engine; /* NULL unless running */
static const struct crew *crew;

static json_t *ask_stats(char *parameter)
{
	struct stats stats = engine_stats(engine);

	(void)parameter;
	return stats_to_json(&stats, STAT_COUNT);
}

static json_t *ask_table(char *parameter)
{
	static const char *const modes[] = {"auto", "on", "off"};
	struct cuckoo_table_stats table = flow_table_stats(engine->table);
	int filtering = 0;

	(void)parameter;
	for (unsigned i = 0; i < crew->count; i++)
		filtering += flow_reader_uses_prefilter(&engine->classifiers[i].reader);
	/* clang-format off */
	return json_pack("{ss sI sI sI sI sI sI sI sI sI sI sI ss si ss}",
	                 "table", engine->table->config.kind->name,
	                 "flows", (json_int_t)table.count,
	                 "capacity", (json_int_t)table.capacity,
	                 "slots", (json_int_t)table.slots,
	                 "load_percent", (json_int_t)(100 * table.count / table.slots),
	                 "displaced", (json_int_t)table.displaced,
	                 "inserts", (json_int_t)table.inserts,
	                 "moves", (json_int_t)table.moves,
	                 "stash", (json_int_t)table.stash_used,
	                 "growths", (json_int_t)table.growths,
	                 "rehashes", (json_int_t)table.rehashes,
	                 "memory_bytes", (json_int_t)table.memory_bytes,
	                 "prefilter", modes[engine->table->config.prefilter],
	                 "prefilter_workers", filtering,
	                 "cpu_path", table.cpu_path);
	/* clang-format on */
}

static json_t *ask_workers(char *parameter)
{
	json_t *lcores = json_array();

	(void)parameter;
	for (unsigned i = 0; i < crew->count; i++)
		json_array_append_new(lcores, json_integer(crew->workers[i].lcore));
	return lcores;
}

static json_t *ask_worker(char *parameter)
{
	struct stats stats = {0};
	uint64_t lcore;

	for (unsigned i = 0; i < crew->count; i++) {
		if (parse_number(parameter, RTE_MAX_LCORE, &lcore) &&
		    lcore == crew->workers[i].lcore) {
			classifier_add_stats(crew->workers[i].classifier, &stats);
			return stats_to_json(&stats, WORKER_STATS);
		}
	}
	return failure("give one of the lcores in /cuckooflow/workers: /cuckooflow/worker,LCORE");
}

static json_t *ask_flow(char *parameter)
{
	const char *fields[KEY_FIELDS];
	struct flow *flow;
	json_t *failed;

	for (unsigned i = 0; i < KEY_FIELDS; i++)
		fields[i] = strsep(&parameter, ",");
	if (!fields[KEY_FIELDS - 1] || parameter)
		return failure("give five values: /cuckooflow/flow,PROTO,SRC,SPORT,DST,DPORT");
	failed = find_flow(engine, fields, &flow);
	return failed ? failed : describe_flow(engine, flow);
}

/* Keyed by rank, because telemetry has no arrays of objects. */
static json_t *ask_top(char *parameter)
{
	uint64_t wanted = TOP_DEFAULT;
	char rank[COUNT_TEXT_SIZE];
	json_t *ranks;
	json_t *flows;
	json_t *flow;
	size_t i;

	if (*parameter && (!parse_number(parameter, TOP_MAX, &wanted) || wanted == 0))
		return failure("give a number from 1 to %u: /cuckooflow/top,N", TOP_MAX);
	ranks = json_object();
	flows = query_top(engine, wanted);
	json_array_foreach(flows, i, flow)
		json_object_set(ranks, format_count(rank, i + 1), flow);
	json_decref(flows);
	return ranks;
}

static const struct {
	const char *name;
	json_t *(*ask)(char *parameter);
	const char *help;
} queries[] = {
	{"/cuckooflow/stats", ask_stats, "Returns the statistics. No parameters"},
	{"/cuckooflow/table", ask_table, "Returns the state of the flow table. No parameters"},
	{"/cuckooflow/workers", ask_workers, "Returns the workers' lcores. No parameters"},
	{"/cuckooflow/worker", ask_worker, "Returns one worker's statistics. Parameters: LCORE"},
	{"/cuckooflow/flow", ask_flow, "Returns one flow. Parameters: PROTO,SRC,SPORT,DST,DPORT"},
	{"/cuckooflow/top", ask_top, "Returns the flows with the most bytes. Parameters: N (10)"},
};

/* DPDK garbles all but printable ASCII and cuts long strings, so percent-encode and shorten. */
static void add_text(struct rte_tel_data *data, const char *name, const char *text)
{
	char safe[RTE_TEL_MAX_STRING_LEN];
	char *at = safe;

	for (; *text; text++) {
		/* Whole characters only, so that what is left still decodes as UTF-8. */
		int bytes = u8_strmblen((const uint8_t *)text);

		if (bytes > 0 && at + bytes * strlen("%00") + sizeof("...") > safe + sizeof(safe))
			break;
		if (*text >= ' ' && *text <= '~' && !strchr("%\"\\", *text))
			*at++ = *text;
		else
			at += sprintf(at, "%%%02X", (unsigned char)*text);
	}
	stpcpy(at, *text ? "..." : "");
	rte_tel_data_add_dict_string(data, name, safe);
}

static void add_scalars(struct rte_tel_data *data, json_t *object)
{
	const char *name;
	json_t *value;

	rte_tel_data_start_dict(data);
	json_object_foreach(object, name, value) {
		if (json_is_integer(value))
			rte_tel_data_add_dict_uint(data, name, (uint64_t)json_integer_value(value));
		else if (json_is_string(value))
			add_text(data, name, json_string_value(value));
	}
}

static void convert(struct rte_tel_data *data, json_t *reply)
{
	const char *name;
	json_t *value;
	size_t i;

	if (json_is_array(reply)) {
		rte_tel_data_start_array(data, RTE_TEL_INT_VAL);
		json_array_foreach(reply, i, value)
			rte_tel_data_add_array_int(data, (int)json_integer_value(value));
		return;
	}
	add_scalars(data, reply);
	json_object_foreach(reply, name, value) {
		struct rte_tel_data *inner = json_is_object(value) ? rte_tel_data_alloc() : NULL;

		if (inner) {
			add_scalars(inner, value);
			rte_tel_data_add_dict_container(data, name, inner, 0);
		}
	}
}

static int answer(const char *name, const char *parameter, struct rte_tel_data *data)
{
	char copy[1024];
	json_t *reply;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(queries) && strcmp(name, queries[i].name) != 0)
		i++;
	snprintf(copy, sizeof(copy), "%s", parameter ? parameter : "");
	copy[strcspn(copy, "\r\n")] = '\0';

	telemetry_exclude();
	reply = engine ? queries[i].ask(copy) : failure("cuckooflow is stopping");
	telemetry_admit();
	convert(data, reply);
	json_decref(reply);
	return 0;
}

bool telemetry_read_stats(struct stats *stats)
{
	bool is_running;

	telemetry_exclude();
	is_running = engine != NULL;
	if (is_running)
		*stats = engine_stats(engine);
	telemetry_admit();
	return is_running;
}

void telemetry_admit(void)
{
	pthread_mutex_unlock(&turn);
}

void telemetry_exclude(void)
{
	pthread_mutex_lock(&queue);
	pthread_mutex_lock(&turn);
	pthread_mutex_unlock(&queue);
}

void telemetry_start(const struct engine *started_engine, const struct crew *started_crew)
{
	telemetry_exclude();
	engine = started_engine;
	crew = started_crew;
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		rte_telemetry_register_cmd(queries[i].name, answer, queries[i].help);
}

void telemetry_stop(void)
{
	engine = NULL;
	telemetry_admit();
}
