/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_cycles.h>

#include "control.h"

struct running running;

static void set_numbered(json_t *object, unsigned number, json_t *value)
{
	char name[COUNT_TEXT_SIZE];

	*append_number(name, number) = '\0';
	json_object_set_new(object, name, value);
}

json_t *ports_to_json(void)
{
	json_t *by_number = json_object();

	if (running.ports)
		ports_add_stats(running.ports, &(struct stats){0});
	for (unsigned i = 0; running.ports && i < running.ports->count; i++) {
		const struct port *port = &running.ports->list[i];
		json_t *object = json_pack("{si}", "link_up", !port->link_is_down);

		for (unsigned k = 0; k < PORT_STAT_COUNT; k++)
			json_object_set_new(object, port_statistics[k].name,
			                    json_integer((json_int_t)port->totals[k]));
		set_numbered(by_number, port->id, object);
	}
	return by_number;
}

json_t *workers_to_json(void)
{
	json_t *by_lcore = json_object();

	for (unsigned i = 0; running.workers && i < running.workers->count; i++) {
		const struct worker *worker = &running.workers->list[i];
		const double micros_a_cycle = MICROS_PER_SECOND / (double)rte_get_tsc_hz();
		const double busy = (double)worker->busy_cycles * micros_a_cycle;
		const double idle = (double)worker->idle_cycles * micros_a_cycle;

		set_numbered(by_lcore, worker->lcore,
		             json_pack("{sI sI si}", "busy_micros", (json_int_t)busy, "idle_micros",
		                       (json_int_t)idle, "busy_percent",
		                       (int)(100 * busy / (busy + idle + 1) + 0.5)));
	}
	return by_lcore;
}
