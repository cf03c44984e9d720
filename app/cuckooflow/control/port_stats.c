/* SPDX-License-Identifier: BSD-3-Clause */
#include "port_stats.h"

#include <rte_cycles.h>

#include "text/text.h"

static struct ports *ports;
static const struct workers *workers;

void port_stats_start(struct ports *started, const struct workers *its_workers)
{
	ports = started;
	workers = its_workers;
}

static void set_numbered(json_t *object, unsigned number, json_t *value)
{
	char name[COUNT_TEXT_SIZE];

	*append_number(name, number) = '\0';
	json_object_set_new(object, name, value);
}

static json_t *port_to_json(const struct port *port)
{
	json_t *object = json_pack("{si}", "link_up", !port->link_is_down);

	for (unsigned i = 0; i < PORT_STAT_COUNT; i++)
		json_object_set_new(object, port_statistics[i].name,
		                    json_integer((json_int_t)port->counters.totals[i]));
	return object;
}

static json_t *worker_to_json(const struct worker *worker)
{
	double micros_a_cycle = MICROS_PER_SECOND / (double)rte_get_tsc_hz();
	double busy = (double)worker->busy_cycles * micros_a_cycle;
	double idle = (double)worker->idle_cycles * micros_a_cycle;

	return json_pack("{sI sI si}", "busy_micros", (json_int_t)busy, "idle_micros",
	                 (json_int_t)idle, "busy_percent",
	                 (int)(100 * busy / (busy + idle + 1) + 0.5));
}

json_t *port_stats_to_json(void)
{
	json_t *by_port = json_object();
	json_t *by_lcore = json_object();

	if (ports) {
		ports_add_stats(ports, &(struct stats){0});
		for (unsigned i = 0; i < ports->count; i++)
			set_numbered(by_port, ports->list[i].id, port_to_json(&ports->list[i]));
		for (unsigned i = 0; i < workers->count; i++)
			set_numbered(by_lcore, workers->list[i].lcore,
			             worker_to_json(&workers->list[i]));
	}
	return json_pack("{so so}", "ports", by_port, "workers", by_lcore);
}
