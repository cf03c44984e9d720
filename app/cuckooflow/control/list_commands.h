/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that go over all flows, or all rules. Each returns as those in commands.c do. */
#ifndef APP_LIST_COMMANDS_H
#define APP_LIST_COMMANDS_H

#include "request.h"

json_t *run_list(struct request *request);
json_t *run_top(struct request *request);
json_t *run_flush(struct request *request);
json_t *run_rules(struct request *request);

#endif
