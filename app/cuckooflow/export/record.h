/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow with some of its traffic, as files and collectors get it. */
#ifndef APP_RECORD_H
#define APP_RECORD_H

#include "packet/key.h"

/* The way that one direction took. Each interface is a port's number plus 1, or 0 for none. */
struct record_path {
	uint8_t ingress;
	uint8_t egress : 7;
	bool dropped : 1;
};

struct flow_record {
	struct flow_key key;
	struct cuckooflow_traffic traffic; /* its times are microseconds since 1970 */
	struct cuckooflow_action action;
	const char *label; /* borrowed, and never NULL */
	enum cuckooflow_reason reason;
	struct record_path paths[2]; /* the key's direction first; for collectors only */
};

#endif
