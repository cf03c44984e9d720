/* SPDX-License-Identifier: BSD-3-Clause */
/* Talkers, as replies, reports and the overview show them. */
#ifndef APP_TALKER_JSON_H
#define APP_TALKER_JSON_H

#include <cuckooflow.h>
#include <jansson.h>

#include "packet/key_text.h"

#define TALKER_KINDS (CUCKOOFLOW_TALKER_DPORT + 1) /* that reports show */

extern const char *const talker_kind_names[TALKER_KINDS];

/* Sets the kind and the length from as in dport or src/24. Returns false for any other text. */
bool parse_talker_kind(const char *text, struct cuckooflow_ranking *ranking);
/* Its address or port. Returns `text`. */
const char *format_talker(char text[ADDRESS_TEXT_SIZE], const struct cuckooflow_talker *talker);
/* `key`, `packets`, `bytes` and `peers`. */
json_t *talker_to_json(const struct cuckooflow_talker *talker);
/* `key`, `packets_per_second`, `bits_per_second` and `peers`, of one of a ranking's talkers. */
json_t *talker_rates_to_json(const struct cuckooflow_talker *talker,
                             const struct cuckooflow_ranking *ranking);

#endif
