/* SPDX-License-Identifier: BSD-3-Clause */
#include "talker_json.h"

#include <math.h>

#include "packet/key_text.h"
#include "rows.h"
#include "text/text.h"

#define TALKERS_A_MEASURE 20U

bool parse_talker_kind(const char *text, struct cuckooflow_ranking *ranking)
{
	static const char *const names[] = {"src", "dst", "dport", "sport", "src", "dst"};
	const char *slash = strchr(text, '/');
	const size_t size = slash ? (size_t)(slash - text) : strlen(text);
	uint64_t length = 0;

	ranking->kind = slash ? CUCKOOFLOW_TALKER_SRC_PREFIX : CUCKOOFLOW_TALKER_SRC;
	while (strncmp(text, names[ranking->kind], size) != 0 || names[ranking->kind][size]) {
		if (++ranking->kind == ARRAY_SIZE(names))
			return false;
	}
	if (slash && !parse_number(slash + 1, 128, &length))
		return false;
	ranking->prefix_length = (uint8_t)length;
	return true;
}

static const char *format_talker(char text[ADDRESS_TEXT_SIZE],
                                 const struct cuckooflow_talker *talker)
{
	if (talker->ip_version)
		return format_address(text, talker->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6,
		                      talker->address);
	*append_number(text, talker->port) = '\0';
	return text;
}

json_t *talkers_to_json(struct cuckooflow *engine, enum cuckooflow_talker_kind kind)
{
	struct cuckooflow_talker talkers[TALKERS_A_MEASURE];
	json_auto_t *keys = json_object();
	json_t *rows = json_array();
	char key[ADDRESS_TEXT_SIZE];

	for (unsigned by_bytes = 0; by_bytes < 2; by_bytes++) {
		struct cuckooflow_ranking ranking = {sizeof(ranking), kind, by_bytes,
		                                     .talkers = talkers, .room = TALKERS_A_MEASURE};

		cuckooflow_talkers(engine, &ranking, NULL);
		for (const struct cuckooflow_talker *at = talkers; at < talkers + ranking.count;
		     at++) {
			/* Only by key, since live counts move on between the two rankings. */
			if (json_object_get(keys, format_talker(key, at)))
				continue;
			json_object_set_new(keys, key, json_true());
			rank_row(rows,
			         json_pack("{ss sI sI sI}", "key", key, "packets",
			                   (json_int_t)at->packets, "bytes", (json_int_t)at->bytes,
			                   "peers", (json_int_t)at->peers),
			         "packets", SIZE_MAX);
		}
	}
	return rows;
}

/* Rounded up, so that whatever is listed has a rate. */
static json_int_t per_second(uint64_t count, uint64_t duration)
{
	return (json_int_t)(duration ? ceil((double)count * MICROS_PER_SECOND / (double)duration)
	                             : (double)count);
}

json_t *talker_rates_to_json(const struct cuckooflow_talker *talker,
                             const struct cuckooflow_ranking *ranking)
{
	const uint64_t duration = ranking->duration;
	char key[PREFIX_TEXT_SIZE];

	format_talker(key, talker);
	if (ranking->kind >= CUCKOOFLOW_TALKER_SRC_PREFIX &&
	    ranking->prefix_length < (talker->ip_version == 4 ? 32 : 128))
		snprintf(key + strlen(key), sizeof("/128"), "/%u", ranking->prefix_length);
	return json_pack("{ss sI sI sI}", "key", key, "packets_per_second",
	                 per_second(talker->packets, duration), "bits_per_second",
	                 per_second(8 * talker->bytes, duration), "peers",
	                 (json_int_t)talker->peers);
}
