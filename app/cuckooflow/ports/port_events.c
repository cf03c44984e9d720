/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ports that ask to be reset, and ports that are removed. A driver may raise an event on any
 * thread, where it is only noted. The control thread does the work.
 */
#include <rte_errno.h>

#include "ports.h"
#include "text/text.h"

/* Masks of ports, set by drivers' threads. Static, as an event may come while the EAL stops. */
static atomic_uint resets; /* cleared by the control thread */
static atomic_uint removals;

static int note(uint16_t port, enum rte_eth_event_type event __rte_unused, void *mask,
                void *details __rte_unused)
{
	atomic_fetch_or((atomic_uint *)mask, 1U << port);
	return 0;
}

void port_events_watch(const struct port *port)
{
	rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_RESET, note, &resets);
	rte_eth_dev_callback_register(port->id, RTE_ETH_EVENT_INTR_RMV, note, &removals);
}

static void withdraw(struct ports *ports, struct port *port, enum port_state state)
{
	port->state = state;
	port->link_is_down = true;
	port_gate_set(&ports->gate, port->id, true);
}

static void stop(struct port *port)
{
	if (port->started) {
		port_counters_update(&port->counters, port->id);
		rte_eth_dev_stop(port->id);
	}
	port->started = false;
}

static void reset(struct ports *ports, struct port *port)
{
	int error;

	stop(port);
	error = rte_eth_dev_reset(port->id);
	resets &= ~(1U << port->id); /* this reset answers every request so far */
	if (!error || error == -ENOTSUP)
		error = port_set_up(port);
	if (error) {
		if (port->state != PORT_RESET_FAILED)
			report("port %u did not come back from its reset, and is being tried "
			       "again: %s; check the device, or for a virtual function its host",
			       port->id, rte_strerror(abs(error)));
		port->state = PORT_RESET_FAILED;
		return;
	}
	/* While the driver's counters are low enough to show that they began again. */
	port_counters_update(&port->counters, port->id);
	port->state = PORT_IN_USE;
	port_gate_set(&ports->gate, port->id, false);
	report("port %u has been reset", port->id);
}

static void handle(struct ports *ports, struct port *port)
{
	if (port->state == PORT_REMOVED)
		return;
	if (port->state != PORT_TO_REMOVE && removals >> port->id & 1) {
		withdraw(ports, port, PORT_TO_REMOVE);
		report("port %u was removed, and packets for it count as tx_failed; restart "
		       "cuckooflow once the device is back",
		       port->id);
	} else if (port->state == PORT_IN_USE && resets >> port->id & 1) {
		withdraw(ports, port, PORT_TO_RESET);
		report("port %u asks to be reset", port->id);
	}
	if (port->state == PORT_IN_USE || !port_gate_is_heeded(&ports->gate))
		return;
	if (port->state == PORT_TO_REMOVE) {
		stop(port);
		port->state = PORT_REMOVED;
	} else {
		reset(ports, port);
	}
}

void port_events_handle(struct ports *ports)
{
	for (struct port *port = ports->list; port < ports->list + ports->count; port++)
		handle(ports, port);
}
