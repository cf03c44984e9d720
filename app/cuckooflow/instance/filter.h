/* SPDX-License-Identifier: BSD-3-Clause */
/* The FILTER of commands: every part that is given must match. */
#ifndef APP_FILTER_H
#define APP_FILTER_H

#include <jansson.h>

#include "packet/prefix.h"
#include "text/text.h"

struct filter {
	bool has_net;
	bool has_proto;
	bool has_port;
	bool has_label;
	struct prefix net; /* holds either address */
	uint8_t protos[FAMILY_COUNT];
	uint16_t port; /* either one */
	char label[LABEL_BYTES_MAX + 1];
};

/* From a request's members. Returns a failure, or NULL. */
json_t *filter_read(struct filter *filter, const json_t *members);

static inline bool filter_is_empty(const struct filter *filter)
{
	return !filter->has_net && !filter->has_proto && !filter->has_port && !filter->has_label;
}

/* All but the label. It is pure, so workers may call it. */
bool filter_matches_key(const struct filter *filter, const struct cuckooflow_key *key);
bool filter_matches_label(const struct filter *filter, const char *label);

static inline bool filter_matches(const struct filter *filter, const struct cuckooflow_flow *flow)
{
	return filter_matches_key(filter, &flow->key) && filter_matches_label(filter, flow->label);
}

#endif
