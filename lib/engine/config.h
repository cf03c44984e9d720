/* SPDX-License-Identifier: BSD-3-Clause */
/* A caller's configuration, checked, and with its defaults filled in. */
#ifndef ENGINE_CONFIG_H
#define ENGINE_CONFIG_H

#include <cuckooflow.h>

#include "packet/decap.h"
#include "policy/action.h"

struct engine_config {
	struct cuckooflow_config given; /* its texts are not kept */
	struct cuckooflow_action flow_action;
	struct cuckooflow_action default_action;
	struct cuckooflow_action non_ip_action;
	struct cuckooflow_action malformed_action;
	struct key_options key_options;
	struct decap decap;
	int node;
};

/* Fails with -EINVAL. */
int engine_config_read(struct engine_config *config, const struct cuckooflow_config *given,
                       char **message);

#define NEEDS_DPDK " need DPDK; call cuckooflow_start_dpdk() or rte_eal_init() first"

#endif
