/* SPDX-License-Identifier: BSD-3-Clause */
/* The outcome of a command, as the JSON object that its client gets. */
#ifndef APP_REPLY_H
#define APP_REPLY_H

#include <jansson.h>

#include "stats/members.h"
#include "text/text.h"

/* {"ok": false, "error": TEXT} */
json_t *failure(const char *format, ...) PRINTF_LIKE(1, 2);
/* {"ok": true, NAME: VALUE}, taking the value over. */
json_t *success(const char *name, json_t *value);

/* Adds the lines that the engine gave, which may be NULL, to a reply as its "messages". */
json_t *with_messages(json_t *reply, char *lines);

#endif
