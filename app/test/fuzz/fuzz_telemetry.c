/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Telemetry. The input is a query, as in /cuckooflow/top,3, and on a second line a flow's label.
 * The three rte_ functions here take the place of DPDK's, so that no socket is needed.
 */
#include <rte_telemetry.h>

#include "control/telemetry.h"
#include "sandbox.h"

static telemetry_cb answer;

int rte_telemetry_register_cmd(const char *name, telemetry_cb callback, const char *help)
{
	(void)help;
	if (strcmp(name, "/cuckooflow/flow") == 0)
		answer = callback; /* one function serves all our commands */
	return 0;
}

/* DPDK would cut or garble any other text. */
int rte_tel_data_add_dict_string(struct rte_tel_data *data, const char *name, const char *text)
{
	(void)data;
	(void)name;
	require(strlen(text) < RTE_TEL_MAX_STRING_LEN);
	for (; *text; text++)
		require(*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\');
	return 0;
}

int rte_tel_data_add_dict_container(struct rte_tel_data *data, const char *name,
                                    struct rte_tel_data *inner, int keep)
{
	(void)data;
	(void)name;
	require(!keep);
	rte_tel_data_free(inner);
	return 0;
}

static struct flow_table *running_table(void)
{
	static struct sandbox sandbox;
	static struct worker worker = {.lcore = 1};
	static const struct crew crew = {.workers = &worker, .count = 1};

	if (!answer) {
		require(sandbox_open(&sandbox, 0));
		worker.classifier = sandbox.engine.classifiers;
		telemetry_start(&sandbox.engine, &crew);
		telemetry_admit();
	}
	return sandbox.engine.table;
}

void fuzz(const uint8_t *data, size_t size)
{
	struct flow_table *table = running_table();
	struct rte_tel_data *reply = rte_tel_data_alloc();
	char *text = strndup((const char *)data, size);
	char *label = text;
	char *parameter = strsep(&label, "\n");
	const char *name = strsep(&parameter, ",");
	bool is_label = label && !label_problem(label) && is_utf8(label, strlen(label));

	flow_table_relabel(table, flow_table_next(table, &(struct flow_cursor){0}),
	                   is_label ? label : "");
	require(answer(name, parameter, reply) == 0);
	rte_tel_data_free(reply);
	free(text);
}
