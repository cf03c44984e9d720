/* SPDX-License-Identifier: BSD-3-Clause */
#include "stats/stats.h"

#define STAT_ROW(id, name, type, help) [id] = {name, STAT_##type, help},

const struct statistic statistics[] = {STATS_OF_WORKERS(STAT_ROW) STATS_OF_CONTROL(STAT_ROW)};
const struct statistic port_statistics[] = {STATS_OF_EACH_PORT(STAT_ROW)};

json_t *stats_to_json(const struct stats *stats, unsigned count)
{
	json_t *object = json_object();

	for (unsigned i = 0; i < count; i++)
		json_object_set_new(object, statistics[i].name,
		                    json_integer((json_int_t)stats->values[i]));
	return object;
}
