/* SPDX-License-Identifier: BSD-3-Clause */
/* What cuckooflow_policy_read() gives: files, read and checked before any of them takes effect. */
#ifndef ENGINE_POLICY_FILES_H
#define ENGINE_POLICY_FILES_H

#include "formats/flows_file.h"
#include "policy/policy.h"

struct cuckooflow_policy {
	struct flow_list flows;
	struct policy misses;
};

#endif
