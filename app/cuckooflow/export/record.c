/* SPDX-License-Identifier: BSD-3-Clause */
#include "record.h"

#include <stdio_ext.h>
#include <stdlib.h>

#include "packet/key_text.h"
#include "text/text.h"

#define COLUMNS \
	"proto,src,sport,dst,dport,packets,bytes,first,last,tcp_flags,action,label,reason," \
	"community_id"

#define LINE_SIZE_MAX 640U /* without its label */
#define PREFETCH_FROM 448U
#define ESCAPE_SIZE_MAX 6U /* of a byte of a label */

static const char *const reason_names[] = {
	[CUCKOOFLOW_REASON_IDLE] = "idle", [CUCKOOFLOW_REASON_ACTIVE] = "active",
	[CUCKOOFLOW_REASON_TTL] = "ttl",   [CUCKOOFLOW_REASON_DELETED] = "deleted",
	[CUCKOOFLOW_REASON_EXIT] = "exit", [CUCKOOFLOW_REASON_CLOSED] = "closed"};

/*
 * Lines are put together by hand: fprintf() or a JSON tree would take most of the time of a run
 * that writes many records. Only a label can need escaping.
 */

#define APPEND(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))
/* What leads from one value to the next. The last two are the quotes that end and begin them. */
#define NEXT(at, name, close, open) \
	(format.json_lines ? APPEND(at, close ",\"" name "\":" open) : APPEND(at, ","))
#define QUOTE "\""

static char *append_before_label(char *at, const struct flow_record *record,
                                 struct record_format format)
{
	/* Read first: a CPU may hold a load back until it knows where earlier stores went. */
	const struct cuckooflow_traffic traffic = record->traffic;
	const struct flow_key *key = &record->key;
	const uint16_t sport = key->sport;
	const uint16_t dport = key->dport;

	at = append_number_quickly(format.json_lines ? APPEND(at, "{\"proto\":") : at, key->proto);
	at = append_address(NEXT(at, "src", "", QUOTE), key->family, flow_key_src(key));
	at = append_number_quickly(NEXT(at, "sport", QUOTE, ""), sport);
	at = append_address(NEXT(at, "dst", "", QUOTE), key->family, flow_key_dst(key));
	at = append_number_quickly(NEXT(at, "dport", QUOTE, ""), dport);
	at = append_number_quickly(NEXT(at, "packets", "", ""), traffic.packets);
	at = append_number_quickly(NEXT(at, "bytes", "", ""), traffic.bytes);
	at = append_time(NEXT(at, "first", "", QUOTE), traffic.first);
	at = append_time(NEXT(at, "last", QUOTE, QUOTE), traffic.last);
	at = append_number_quickly(NEXT(at, "tcp_flags", QUOTE, ""), traffic.tcp_flags);
	at = NEXT(at, "action", "", QUOTE);
	at += strlen(cuckooflow_action_format(at, &record->action));
	return NEXT(at, "label", QUOTE, "");
}

static char *append_after_label(char *at, const struct flow_record *record,
                                struct record_format format)
{
	at = stpcpy(NEXT(at, "reason", "", QUOTE), reason_names[record->reason]);
	at = NEXT(at, "community_id", QUOTE, QUOTE);
	at += *format_community_id(at, &record->key) ? COMMUNITY_ID_SIZE - 1 : 0;
	at = format.json_lines ? APPEND(at, QUOTE) : at;
	if (format.bidirectional) {
		at = append_number_quickly(NEXT(at, "rev_packets", "", ""),
		                           record->traffic.rev_packets);
		at = append_number_quickly(NEXT(at, "rev_bytes", "", ""),
		                           record->traffic.rev_bytes);
	}
	if (format.has_zone)
		at = append_number_quickly(NEXT(at, "zone", "", ""), record->key.zone);
	return format.json_lines ? APPEND(at, "}\n") : APPEND(at, "\n");
}

static bool write_label(FILE *out, const char *label, struct record_format format)
{
	json_t *string = format.json_lines ? json_string(label) : NULL;
	const size_t flags = JSON_ENCODE_ANY | (format.is_for_terminal ? JSON_ENSURE_ASCII : 0);
	bool written = !format.json_lines || json_dumpf(string, out, flags) == 0;

	if (!format.json_lines)
		write_csv_field(out, label, format.is_for_terminal);
	json_decref(string);
	return written;
}

bool record_batch_format(struct record_batch *batch, struct record_format format)
{
	const struct flow_record *records = batch->records;
	char *label = NULL;
	size_t label_size = 0;
	FILE *escaped;
	char *lines;
	char *at;
	size_t i;

	if (batch->lines || !(escaped = open_memstream(&label, &label_size)))
		return batch->lines != NULL;
	__fsetlocking(escaped, FSETLOCKING_BYCALLER);
	at = lines = malloc(batch->count * LINE_SIZE_MAX + batch->text_bytes * ESCAPE_SIZE_MAX);
	batch->starts[0] = 0;
	for (i = 0; lines && i < batch->count; i++) {
		/* The other thread may have had this memory last. */
		for (size_t ahead = PREFETCH_FROM; ahead < LINE_SIZE_MAX; ahead += 64)
			__builtin_prefetch(at + ahead, 1);
		/* Neighbours mostly have the same label. */
		if (i == 0 || strcmp(records[i].label, records[i - 1].label) != 0) {
			rewind(escaped);
			if (!write_label(escaped, records[i].label, format) ||
			    fflush(escaped) != 0 || ferror(escaped))
				break;
		}
		at = mempcpy(append_before_label(at, &records[i], format), label, label_size);
		at = append_after_label(at, &records[i], format);
		batch->starts[i + 1] = (size_t)(at - lines);
	}
	fclose(escaped);
	free(label);
	if (i == batch->count)
		batch->lines = lines;
	else
		free(lines);
	return batch->lines != NULL;
}

json_t *flow_to_json(const struct flow_record *record, const struct options *options)
{
	const struct cuckooflow_traffic *traffic = &record->traffic;
	const struct flow_key *key = &record->key;
	const bool seen = traffic->packets > 0 || traffic->rev_packets > 0;
	const bool is_two_way = options->bidirectional;
	char addresses[2][ADDRESS_TEXT_SIZE];
	char times[2][TIME_TEXT_SIZE];

	/* clang-format off */
	return json_pack("{si ss si ss si sI sI ss? ss? si ss ss so* so* so*}",
	                 "proto", key->proto,
	                 "src", format_address(addresses[0], key->family, flow_key_src(key)),
	                 "sport", key->sport,
	                 "dst", format_address(addresses[1], key->family, flow_key_dst(key)),
	                 "dport", key->dport,
	                 "packets", (json_int_t)traffic->packets,
	                 "bytes", (json_int_t)traffic->bytes,
	                 "first", seen ? format_time(times[0], traffic->first) : NULL,
	                 "last", seen ? format_time(times[1], traffic->last) : NULL,
	                 "tcp_flags", traffic->tcp_flags,
	                 "action", ACTION_TEXT(&record->action),
	                 "label", record->label,
	                 "rev_packets",
	                 is_two_way ? json_integer((json_int_t)traffic->rev_packets) : NULL,
	                 "rev_bytes",
	                 is_two_way ? json_integer((json_int_t)traffic->rev_bytes) : NULL,
	                 "zone", options->key_options.zone ? json_integer(key->zone) : NULL);
	/* clang-format on */
}

const char *record_format_header(struct record_format format)
{
	static const char *const headers[2][2] = {
		{COLUMNS "\n", COLUMNS ",zone\n"},
		{COLUMNS ",rev_packets,rev_bytes\n", COLUMNS ",rev_packets,rev_bytes,zone\n"}};

	return format.json_lines ? "" : headers[format.bidirectional][format.has_zone];
}

bool record_format_starts(struct record_format format, const char *line)
{
	json_t *object;
	bool ours;

	if (!format.json_lines)
		return strcmp(line, record_format_header(format)) == 0;
	object = json_loads(line, 0, NULL);
	ours = json_object_get(object, "reason") && json_object_get(object, "community_id") &&
	       (json_object_get(object, "rev_packets") != NULL) == format.bidirectional &&
	       (json_object_get(object, "zone") != NULL) == format.has_zone;
	json_decref(object);
	return ours;
}
