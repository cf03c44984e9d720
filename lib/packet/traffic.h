/* SPDX-License-Identifier: BSD-3-Clause */
/* Questions about a flow's counts. */
#ifndef PACKET_TRAFFIC_H
#define PACKET_TRAFFIC_H

#include "packet/parse.h"

static inline bool traffic_is_empty(const struct cuckooflow_traffic *traffic)
{
	return (traffic->packets | traffic->bytes | traffic->rev_packets | traffic->rev_bytes) == 0;
}

/* Whether its record and its connection are parts of its total, and it has only what it can. */
static inline bool traffic_adds_up(const struct cuckooflow_flow *flow, bool bidirectional)
{
	const struct cuckooflow_traffic *total = &flow->total;
	const struct cuckooflow_traffic *record = &flow->record;

	return record->packets <= total->packets && record->bytes <= total->bytes &&
	       record->rev_packets <= total->rev_packets && record->rev_bytes <= total->rev_bytes &&
	       flow->connection.packets <= total->packets + total->rev_packets &&
	       flow->connection.bytes <= total->bytes + total->rev_bytes &&
	       flow->connection.state < 2 * CUCKOOFLOW_RESET &&
	       flow->connection.first_port <= PORT_NUMBER_MAX &&
	       (bidirectional || !(flow->connection.state & CUCKOOFLOW_OPENED_IN_REVERSE)) &&
	       (bidirectional || (total->rev_packets | total->rev_bytes) == 0);
}

#endif
