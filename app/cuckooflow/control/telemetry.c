/* SPDX-License-Identifier: BSD-3-Clause */
/* The /cuckooflow/ commands on DPDK's telemetry socket. */
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>
#include <unistr.h>

#include "base/dpdk_compat.h"
#include "control.h"

#define STOPPING "cuckooflow is stopping"
#define STOP_ROUNDS 5000U
#define STOP_ROUND_MICROS 1000U
#define TOP_DEFAULT 10U
#define TOP_MAX 24U /* so many of the longest flows fit DPDK's 16 KiB reply */

static json_t *ask_stats(void)
{
	struct stats stats = instance_stats(running.instance);

	return stats_to_json(&stats, STAT_COUNT);
}

static json_t *ask_table(void)
{
	static const char *const modes[] = {"auto", "on", "off"};
	static const char *const tables[] = {"cuckoo", "rte_hash"};
	const struct cuckooflow_stats *table = cuckooflow_stats(running.instance->engine, NULL);
	const struct options *options = running.instance->options;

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

static json_t *ask_workers(void)
{
	json_t *lcores = json_array();

	for (unsigned i = 0; i < running.workers->count; i++)
		json_array_append_new(lcores, json_integer(running.workers->list[i].lcore));
	return lcores;
}

static json_t *ask_worker(char *parameter)
{
	uint64_t lcore;

	for (unsigned i = 0; i < running.workers->count; i++) {
		if (parse_number(parameter, RTE_MAX_LCORE, &lcore) &&
		    lcore == running.workers->list[i].lcore) {
			struct stats stats = stats_of_engine(running.instance->engine,
			                                     running.workers->list[i].classifier);

			worker_add_stats(&running.workers->list[i], &stats);
			return stats_to_json(&stats, WORKER_STATS);
		}
	}
	return failure("give one of the lcores in /cuckooflow/workers: /cuckooflow/worker,LCORE");
}

static json_t *ask_flow(char *parameter)
{
	const char *fields[KEY_FIELDS];
	const struct cuckooflow_flow *flow = NULL;
	struct cuckooflow_key key;
	json_t *failed;

	for (unsigned i = 0; i < KEY_FIELDS; i++)
		fields[i] = strsep(&parameter, ",");
	if (!fields[TUPLE_FIELDS - 1] || parameter)
		return failure(
			"give five values: /cuckooflow/flow,PROTO,SRC,SPORT,DST,DPORT[,ZONE]");
	fields[KEY_ZONE] = fields[KEY_ZONE] ? fields[KEY_ZONE] : "";
	failed = read_key(running.instance, fields, &key);
	failed = failed ? failed : find_flow(running.instance, &key, &flow);
	return failed ? failed : flow_as_json(running.instance, flow);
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
	while (running.instance && top_flows_scan(top, running.instance->engine))
		control_yield();
	ranks = running.instance ? json_object() : failure(STOPPING);
	for (size_t i = 0; running.instance && i < top->count; i++)
		json_object_set_new(ranks, format_count(rank, i + 1),
		                    flow_as_json(running.instance, &top->ranks[i]->flow));
	free(top);
	return ranks;
}

static const struct {
	const char *name;
	const char *help;
	json_t *(*ask)(void);
	json_t *(*ask_about)(char *parameter);
} queries[] = {
	{"/cuckooflow/stats", "Returns the statistics. No parameters", ask_stats},
	{"/cuckooflow/table", "Returns the state of the flow table. No parameters", ask_table},
	{"/cuckooflow/workers", "Returns the workers' lcores. No parameters", ask_workers},
	{"/cuckooflow/worker", "Returns one worker's statistics. Parameters: LCORE", NULL,
         ask_worker},
	{"/cuckooflow/ports", "Returns each port's statistics. No parameters", ports_to_json},
	{"/cuckooflow/load", "Returns each worker's busy time. No parameters", workers_to_json},
	{"/cuckooflow/flow", "Returns one flow. Parameters: PROTO,SRC,SPORT,DST,DPORT[,ZONE]", NULL,
         ask_flow},
	{"/cuckooflow/top", "Returns the flows with the most bytes. Parameters: N (10)", NULL,
         ask_top},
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
	if (!running.instance)
		reply = failure(STOPPING);
	else
		reply = queries[i].ask ? queries[i].ask() : queries[i].ask_about(copy);
	control_unlock();
	convert(data, reply);
	json_decref(reply);
	return 0;
}

void telemetry_start(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		rte_telemetry_register_cmd(queries[i].name, answer, queries[i].help);
}

/* A listener and the connections that it accepted all bear its path. */
static void hang_up_if_telemetry(const char *fd_path)
{
	/* A copy, because the number may be closed and used again at any moment. */
	const int fd = dup((int)strtol(basename(fd_path), NULL, 10));
	struct sockaddr_un address = {0};
	int type;

	if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) == 0 &&
	    type == SOCK_SEQPACKET &&
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address) - 1}) == 0 &&
	    strstr(address.sun_path, "telemetry"))
		shutdown(fd, SHUT_RDWR);
	close(fd);
}

/* One that has just ended counts too: it may have started another, or hidden one from the list. */
static bool may_be_telemetry_thread(const char *name_path)
{
	FILE *file = fopen(name_path, "re");
	char name[32];
	const bool is_other = file && fgets(name, sizeof(name), file) &&
	                      fnmatch("*telemet*-v[12]\n", name, 0) != 0;

	if (file)
		fclose(file);
	return !is_other;
}

/*
 * DPDK has no call for this, and its own commands, such as /ethdev/stats, would read ports and
 * pools as they are freed. Each of its threads ends when its accept(), read() or write() fails.
 */
bool telemetry_stop(void)
{
	unsigned quiet_rounds = 0; /* two, as a list of threads can skip one while another ends */

	rte_log_set_level_pattern("lib.telemetry", RTE_LOG_CRIT); /* its listeners log their end */
	for (unsigned round = 0; round < STOP_ROUNDS && quiet_rounds < 2; round++) {
		glob_t paths = {0};

		if (glob("/proc/self/{fd/*,task/*/comm}", GLOB_BRACE, NULL, &paths) != 0)
			return false;
		quiet_rounds++;
		for (char **path = paths.gl_pathv; *path; path++) {
			if (strstr(*path, "/fd/"))
				hang_up_if_telemetry(*path);
			else if (may_be_telemetry_thread(*path))
				quiet_rounds = 0;
		}
		globfree(&paths);
		usleep(STOP_ROUND_MICROS);
	}
	return quiet_rounds == 2;
}
