/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ports that ask to be reset, and ports that are removed. A driver may raise an event on any
 * thread, where it is only noted. The control thread does the work.
 */
#include <rte_errno.h>

#include "base/stop_signal.h"
#include "ports.h"

/* Masks of ports, set by drivers' threads. Static, as an event may come while the EAL stops. */
static atomic_uint resets; /* cleared by a port's resetter */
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

static void set_gate(struct ports *ports, const struct port *port)
{
	const uint64_t bit = (uint64_t)1 << port->id;
	const uint64_t gate = ports->gate + ((uint64_t)1 << 32);

	ports->gate = port->state == PORT_IN_USE ? gate & ~bit : gate | bit;
}

static bool gate_is_heeded(const struct ports *ports)
{
	for (unsigned i = 0; i < ports->workers; i++) {
		if (ports->heeded[i] != ports->gate)
			return false;
	}
	return true;
}

static void withdraw(struct ports *ports, struct port *port, enum port_state state)
{
	port->state = state;
	port->link_is_down = true;
	set_gate(ports, port);
}

/* On a thread of its own: iavf may wait 40 s for its host, which is past systemd's watchdog. */
static void *reset(void *argument)
{
	struct port *port = argument;

	rte_eth_dev_stop(port->id);
	port->reset_error = rte_eth_dev_reset(port->id);
	resets &= ~(1U << port->id); /* this reset answers every request so far */
	return NULL;
}

/* The control thread starts the port, as ENA's watchdog runs on the lcore that does. */
static void end_reset(struct ports *ports, struct port *port, int error)
{
	if (!error || error == -ENOTSUP)
		error = port_set_up(port);
	if (error && !port->has_failed)
		report("port %u did not come back from its reset, and is being tried again: %s; "
		       "check the device, or for a virtual function its host",
		       port->id, rte_strerror(abs(error)));
	port->has_failed = error;
	port->state = error ? PORT_TO_RESET : PORT_IN_USE;
	if (error)
		return;
	/* While the driver's counters are low enough to show that they began again. */
	port_count(port);
	set_gate(ports, port);
	report("port %u has been reset", port->id);
}

/* For a port that no worker uses any more. */
static void stop_or_reset(struct ports *ports, struct port *port)
{
	int error;

	port_count(port);
	port->started = false;
	if (port->state == PORT_TO_REMOVE) {
		rte_eth_dev_stop(port->id);
		port->state = PORT_REMOVED;
		return;
	}
	port->state = PORT_IN_RESET;
	error = start_quiet_thread(&port->resetter, reset, port);
	if (error)
		end_reset(ports, port, error);
}

void port_events_handle(struct ports *ports, struct port *port)
{
	if (port->state == PORT_IN_RESET && pthread_tryjoin_np(port->resetter, NULL) == 0)
		end_reset(ports, port, port->reset_error);
	if (port->state == PORT_IN_RESET || port->state == PORT_REMOVED)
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
	if (port->state != PORT_IN_USE && gate_is_heeded(ports))
		stop_or_reset(ports, port);
}
