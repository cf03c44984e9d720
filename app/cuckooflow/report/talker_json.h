/* SPDX-License-Identifier: BSD-3-Clause */
/* Talkers, as replies, reports and the overview show them. */
#ifndef APP_TALKER_JSON_H
#define APP_TALKER_JSON_H

#include <cuckooflow.h>
#include <jansson.h>

/* Sets the kind and the length from as in dport or src/24. Returns false for any other text. */
bool parse_talker_kind(const char *text, struct cuckooflow_ranking *ranking);
/* The heaviest of the whole run by packets and by bytes, with the most packets first. */
json_t *talkers_to_json(struct cuckooflow *engine, enum cuckooflow_talker_kind kind);
/* `key`, `packets_per_second`, `bits_per_second` and `peers`, of one of a ranking's talkers. */
json_t *talker_rates_to_json(const struct cuckooflow_talker *talker,
                             const struct cuckooflow_ranking *ranking);

#endif
