/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands of the control socket, from request to reply. docs/control.md is the protocol. */
#ifndef APP_COMMANDS_H
#define APP_COMMANDS_H

#include "request.h"

/* These write whole lines of reply. Control thread only. */
void command_run(struct instance *instance, struct session *session, const char *line,
                 size_t length, FILE *reply);
/* Does a bounded share of a long reply, so that it holds nothing else up. */
void command_continue(struct instance *instance, struct session *session, FILE *reply);
void session_stop_reply(struct session *session);
void session_end(struct session *session);
void command_refuse(FILE *reply, const char *why);

#endif
