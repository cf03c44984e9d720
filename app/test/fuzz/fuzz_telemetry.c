/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Telemetry. The input is a query, as in /cuckooflow/top,3, and on a second line a flow's label.
 * The three rte_ functions here take the place of DPDK's, so that no socket is needed.
 */
#include <rte_telemetry.h>

#include "control/control.h"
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

static struct cuckooflow *running_engine(void)
{
	static struct sandbox sandbox;
	static struct worker worker = {.lcore = 1};
	static const struct workers workers = {.list = &worker, .count = 1};

	if (!answer) {
		require(sandbox_open(&sandbox, 0));
		worker.classifier = cuckooflow_worker(sandbox.instance.engine, 0);
		running = (struct running){&sandbox.instance, NULL, &workers, &sandbox.report};
		telemetry_start();
	}
	return sandbox.instance.engine;
}

void fuzz(const uint8_t *data, size_t size)
{
	const struct cuckooflow_key key = {4,   IPPROTO_TCP,    40000,
	                                   443, {192, 0, 2, 1}, {198, 51, 100, 7}};
	struct cuckooflow *engine = running_engine();
	struct rte_tel_data *reply = rte_tel_data_alloc();
	char *text = strndup((const char *)data, size);
	char *label = text;
	char *parameter = strsep(&label, "\n");
	const char *name = strsep(&parameter, ",");
	const struct cuckooflow_settings settings = {sizeof(settings), .label = label ? label : ""};

	cuckooflow_add(engine, &key, &settings, NULL); /* which refuses a label that is no text */
	require(answer(name, parameter, reply) == 0);
	rte_tel_data_free(reply);
	free(text);
}
