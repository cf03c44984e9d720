/* SPDX-License-Identifier: BSD-3-Clause */
#include "talker_json.h"

#include <string.h>

#include "text/text.h"

const char *const talker_kind_names[TALKER_KINDS] = {"src", "dst", "dport"};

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

const char *format_talker(char text[ADDRESS_TEXT_SIZE], const struct cuckooflow_talker *talker)
{
	if (talker->ip_version)
		return format_address(text, talker->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6,
		                      talker->address);
	*append_number(text, talker->port) = '\0';
	return text;
}

json_t *talker_to_json(const struct cuckooflow_talker *talker)
{
	char key[ADDRESS_TEXT_SIZE];

	return json_pack("{ss sI sI sI}", "key", format_talker(key, talker), "packets",
	                 (json_int_t)talker->packets, "bytes", (json_int_t)talker->bytes, "peers",
	                 (json_int_t)talker->peers);
}

/* Rounded up, so that whatever is listed has a rate. */
static json_int_t per_second(uint64_t count, uint64_t duration)
{
	double rate =
		duration ? (double)count * MICROS_PER_SECOND / (double)duration : (double)count;

	return (json_int_t)rate + (rate > (double)(json_int_t)rate);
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
