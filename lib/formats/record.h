/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow with some of its traffic, as files and collectors get it. */
#ifndef FORMATS_RECORD_H
#define FORMATS_RECORD_H

#include "packet/key.h"

struct flow_record {
	struct flow_key key;
	struct cuckooflow_traffic traffic; /* its times are microseconds since 1970 */
	const char *action; /* these two are borrowed, and never NULL */
	const char *label;
	enum cuckooflow_reason reason;
};

#endif
