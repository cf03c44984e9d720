/* SPDX-License-Identifier: BSD-3-Clause */
#include "telemetry.h"

#include <stdlib.h>
#include <unistr.h>

#include <rte_telemetry.h>

#include "base/dpdk_compat.h"
#include "instance/control_lock.h"
#include "instance/decider_json.h"
#include "port_stats.h"
#include "queries.h"

#define STOPPING "cuckooflow is stopping"
#define RULE_SERIES_MAX 500U
#define TOP_DEFAULT 10U
#define TOP_MAX 24U /* so many of the longest flows fit DPDK's 16 KiB reply */

/* Guarded by the control lock. */
static const struct instance *instance; /* NULL unless running */
static const struct workers *workers;

static json_t *ask_stats(char *parameter)
{
	struct stats stats = instance_stats(instance);

	(void)parameter;
	return stats_to_json(&stats, STAT_COUNT);
}

static json_t *ask_table(char *parameter)
{
	static const char *const modes[] = {"auto", "on", "off"};
	static const char *const tables[] = {"cuckoo", "rte_hash"};
	const struct cuckooflow_stats *table = cuckooflow_stats(instance->engine, NULL);
	const struct options *options = instance->options;

	(void)parameter;
	/* clang-format off */
	return json_pack("{ss sI sI sI sI sI sI sI sI sI sI sI ss si ss}",
	                 "table", tables[options->table],
	                 "flows", (json_int_t)table->flows,
	                 "capacity", (json_int_t)table->capacity,
	                 "slots", (json_int_t)table->slots,
	                 "load_percent", (json_int_t)(100 * table->flows / table->slots),
	                 "displaced", (json_int_t)table->displaced,
	                 "inserts", (json_int_t)table->inserts,
	                 "moves", (json_int_t)table->moves,
	                 "stash", (json_int_t)table->stash,
	                 "growths", (json_int_t)table->growths,
	                 "rehashes", (json_int_t)table->rehashes,
	                 "memory_bytes", (json_int_t)(table->memory_bytes - table->policy_bytes),
	                 "prefilter", modes[options->prefilter],
	                 "prefilter_workers", (int)table->prefilter_workers,
	                 "cpu_path", table->cpu_path);
	/* clang-format on */
}

static json_t *ask_workers(char *parameter)
{
	json_t *lcores = json_array();

	(void)parameter;
	for (unsigned i = 0; i < workers->count; i++)
		json_array_append_new(lcores, json_integer(workers->list[i].lcore));
	return lcores;
}

/* A member of port_stats_to_json(). */
static json_t *port_stats_of(const char *member)
{
	json_t *all = port_stats_to_json();
	json_t *part = json_incref(json_object_get(all, member));

	json_decref(all);
	return part;
}

static json_t *ask_ports(char *parameter)
{
	(void)parameter;
	return port_stats_of("ports");
}

static json_t *ask_load(char *parameter)
{
	(void)parameter;
	return port_stats_of("workers");
}

static json_t *ask_worker(char *parameter)
{
	uint64_t lcore;

	for (unsigned i = 0; i < workers->count; i++) {
		if (parse_number(parameter, RTE_MAX_LCORE, &lcore) &&
		    lcore == workers->list[i].lcore) {
			struct stats stats =
				stats_of_engine(instance->engine, workers->list[i].classifier);

			worker_add_stats(&workers->list[i], &stats);
			return stats_to_json(&stats, WORKER_STATS);
		}
	}
	return failure("give one of the lcores in /cuckooflow/workers: /cuckooflow/worker,LCORE");
}

static json_t *ask_flow(char *parameter)
{
	const char *fields[KEY_FIELDS];
	const struct cuckooflow_flow *flow;
	json_t *failed;

	for (unsigned i = 0; i < KEY_FIELDS; i++)
		fields[i] = strsep(&parameter, ",");
	if (!fields[TUPLE_FIELDS - 1] || parameter)
		return failure(
			"give five values: /cuckooflow/flow,PROTO,SRC,SPORT,DST,DPORT[,ZONE]");
	fields[KEY_ZONE] = fields[KEY_ZONE] ? fields[KEY_ZONE] : "";
	failed = find_flow(instance, fields, &flow);
	return failed ? failed : flow_as_json(instance, flow);
}

/* Keyed by rank, because telemetry has no arrays of objects. */
static json_t *ask_top(char *parameter)
{
	uint64_t wanted = TOP_DEFAULT;
	char rank[COUNT_TEXT_SIZE];
	struct top_flows *top;
	json_t *ranks;

	if (*parameter && (!parse_number(parameter, TOP_MAX, &wanted) || wanted == 0))
		return failure("give a number from 1 to %u: /cuckooflow/top,N", TOP_MAX);
	top = top_flows_create(wanted);
	if (!top)
		return failure(OUT_OF_MEMORY);
	while (instance && top_flows_scan(top, instance->engine)) {
		/* The main thread gets a turn between slices. */
		control_unlock();
		control_lock();
	}
	ranks = instance ? json_object() : failure(STOPPING);
	for (size_t i = 0; instance && i < top->count; i++)
		json_object_set_new(ranks, format_count(rank, i + 1),
		                    flow_as_json(instance, &top->ranks[i]->flow));
	free(top);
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
	{"/cuckooflow/ports", ask_ports, "Returns each port's statistics. No parameters"},
	{"/cuckooflow/load", ask_load, "Returns each worker's busy time. No parameters"},
	{"/cuckooflow/flow", ask_flow,
         "Returns one flow. Parameters: PROTO,SRC,SPORT,DST,DPORT[,ZONE]"},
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

	control_lock();
	reply = instance ? queries[i].ask(copy) : failure(STOPPING);
	control_unlock();
	convert(data, reply);
	json_decref(reply);
	return 0;
}

/* The rules after the first so many share one row, so that a scrape's size is bounded. */
static json_t *rule_series(struct cuckooflow *engine)
{
	struct cuckooflow_decider rest = {CUCKOOFLOW_BY_RULE, .label = ""};
	const struct cuckooflow_decider *decider;
	json_t *rows = json_array();
	unsigned rules = 0;

	for (uint32_t number = 0; (decider = decider_row(engine, number)); number++) {
		if (decider->kind != CUCKOOFLOW_BY_RULE || ++rules <= RULE_SERIES_MAX) {
			json_array_append_new(rows, decider_to_json(decider));
		} else {
			rest.path = decider->path;
			rest.packets += decider->packets;
			rest.bytes += decider->bytes;
		}
	}
	if (rest.path)
		json_array_append_new(rows, decider_to_json(&rest));
	return rows;
}

bool telemetry_read_stats(struct stats *stats, json_t **port_stats)
{
	bool is_running;

	control_lock();
	is_running = instance != NULL;
	if (is_running) {
		*stats = instance_stats(instance);
		*port_stats = port_stats_to_json();
		json_object_set_new(*port_stats, "rules", rule_series(instance->engine));
		json_object_set_new(
			*port_stats, "bans",
			json_integer((json_int_t)cuckooflow_stats(instance->engine, NULL)->bans));
	}
	control_unlock();
	return is_running;
}

void telemetry_start(const struct instance *started, const struct workers *its_workers)
{
	instance = started;
	workers = its_workers;
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		rte_telemetry_register_cmd(queries[i].name, answer, queries[i].help);
}

void telemetry_stop(void)
{
	instance = NULL;
}
