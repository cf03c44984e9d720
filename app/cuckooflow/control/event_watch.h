/* SPDX-License-Identifier: BSD-3-Clause */
/* The events that the control thread has to look for: drops, a full table, and links. */
#ifndef APP_EVENT_WATCH_H
#define APP_EVENT_WATCH_H

#include "instance/instance.h"
#include "ports/port.h"

/* Starts zeroed. */
struct event_watch {
	uint32_t links_down; /* a mask of ports */
	uint64_t next_table_check;
	uint64_t evicted; /* these two as the last `table_full` had them */
	uint64_t refused;
};

/* Does a bounded share, or once the workers have stopped, all that is left. */
void event_watch_poll(struct event_watch *watch, struct instance *instance,
                      const struct ports *ports, bool is_last);

#endif
