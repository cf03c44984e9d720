/* SPDX-License-Identifier: BSD-3-Clause */
/* The command `events`, and the event that a command gives. */
#ifndef APP_EVENT_COMMANDS_H
#define APP_EVENT_COMMANDS_H

#include "request.h"

json_t *run_events(struct request *request);

/*
 * `client` is NULL for a signal, `request` if it was not JSON, and `reply` if the client left
 * before it.
 */
void note_command(struct event_log *log, const struct ucred *client, json_t *request,
                  const json_t *reply);

#endif
