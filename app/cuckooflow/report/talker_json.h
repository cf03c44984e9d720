/* SPDX-License-Identifier: BSD-3-Clause */
/* Talkers, as replies, reports and the overview show them. */
#ifndef APP_TALKER_JSON_H
#define APP_TALKER_JSON_H

#include <cuckooflow.h>
#include <jansson.h>

#include "packet/key_text.h"

#define TALKER_KINDS (CUCKOOFLOW_TALKER_DPORT + 1)

extern const char *const talker_kind_names[TALKER_KINDS];

/* Its address or port. Returns `text`. */
const char *format_talker(char text[ADDRESS_TEXT_SIZE], const struct cuckooflow_talker *talker);
/* `key`, `packets`, `bytes` and `peers`. */
json_t *talker_to_json(const struct cuckooflow_talker *talker);
/* `key`, `packets_per_second`, `bits_per_second` and `peers`, over so many microseconds. */
json_t *talker_rates_to_json(const struct cuckooflow_talker *talker, uint64_t duration);

#endif
