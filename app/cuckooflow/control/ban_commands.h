/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands about bans. Each returns as those in commands.c do. */
#ifndef APP_BAN_COMMANDS_H
#define APP_BAN_COMMANDS_H

#include "request.h"

json_t *run_ban(struct request *request);
json_t *run_unban(struct request *request);
json_t *run_bans(struct request *request);

#endif
