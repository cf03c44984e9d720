/* SPDX-License-Identifier: BSD-3-Clause */
/* A policy that was read or built: checked as a whole before any of it takes effect. */
#ifndef ENGINE_POLICY_FILES_H
#define ENGINE_POLICY_FILES_H

#include "formats/flows_file.h"
#include "policy/policy.h"

struct cuckooflow_policy {
	struct flow_list flows;
	struct policy misses;
};

#endif
