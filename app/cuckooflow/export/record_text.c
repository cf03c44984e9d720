/* SPDX-License-Identifier: BSD-3-Clause */
#include "record_text.h"

#include "packet/key_text.h"
#include "text/text.h"

#define COLUMNS \
	"proto,src,sport,dst,dport,packets,bytes,first,last,tcp_flags,action,label,reason," \
	"community_id"

/* Enough for a label whose every byte needs an escape. */
#define JSON_LINE_MAX 4096

static const char *const reason_names[] = {[CUCKOOFLOW_REASON_IDLE] = "idle",
                                           [CUCKOOFLOW_REASON_ACTIVE] = "active",
                                           [CUCKOOFLOW_REASON_TTL] = "ttl",
                                           [CUCKOOFLOW_REASON_DELETED] = "deleted",
                                           [CUCKOOFLOW_REASON_EXIT] = "exit"};

static char *number_field(char *at, uint64_t number)
{
	return stpcpy(append_number(at, number), ",");
}

static char *text_field(char *at, const char *text)
{
	return stpcpy(stpcpy(at, text), ",");
}

/* Not with fprintf(), which would take most of the time of a run that writes many records. */
static void write_csv(FILE *out, const struct flow_record *record, bool bidirectional)
{
	const struct flow_key *key = &record->key;
	char text[ADDRESS_TEXT_SIZE];
	char line[512];
	char *at = line;

	at = number_field(at, key->proto);
	at = text_field(at, format_address(text, key->family, flow_key_src(key)));
	at = number_field(at, key->sport);
	at = text_field(at, format_address(text, key->family, flow_key_dst(key)));
	at = number_field(at, key->dport);
	at = number_field(at, record->traffic.packets);
	at = number_field(at, record->traffic.bytes);
	at = text_field(at, format_time(text, record->traffic.first));
	at = text_field(at, format_time(text, record->traffic.last));
	at = number_field(at, record->traffic.tcp_flags);
	at = text_field(at, record->action);
	fwrite(line, 1, (size_t)(at - line), out);
	if (*record->label)
		write_for_csv(out, record->label);
	at = text_field(stpcpy(line, ","), reason_names[record->reason]);
	at = text_field(at, format_community_id(text, key));
	if (bidirectional)
		at = number_field(number_field(at, record->traffic.rev_packets),
		                  record->traffic.rev_bytes);
	at[-1] = '\n';
	fwrite(line, 1, (size_t)(at - line), out);
}

static json_t *common_members(const struct flow_record *record)
{
	const struct flow_key *key = &record->key;
	char src[ADDRESS_TEXT_SIZE];
	char dst[ADDRESS_TEXT_SIZE];
	char first[TIME_TEXT_SIZE];
	char last[TIME_TEXT_SIZE];
	bool seen = record->traffic.packets > 0 || record->traffic.rev_packets > 0;

	/* clang-format off */
	return json_pack("{si ss si ss si sI sI ss? ss? si ss ss}",
	                 "proto", key->proto,
	                 "src", format_address(src, key->family, flow_key_src(key)),
	                 "sport", key->sport,
	                 "dst", format_address(dst, key->family, flow_key_dst(key)),
	                 "dport", key->dport,
	                 "packets", (json_int_t)record->traffic.packets,
	                 "bytes", (json_int_t)record->traffic.bytes,
	                 "first", seen ? format_time(first, record->traffic.first) : NULL,
	                 "last", seen ? format_time(last, record->traffic.last) : NULL,
	                 "tcp_flags", record->traffic.tcp_flags,
	                 "action", record->action,
	                 "label", record->label);
	/* clang-format on */
}

static bool add_count(json_t *object, const char *name, uint64_t count)
{
	return json_object_set_new_nocheck(object, name, json_integer((json_int_t)count)) == 0;
}

static bool add_text(json_t *object, const char *name, const char *text)
{
	return json_object_set_new_nocheck(object, name, json_string_nocheck(text)) == 0;
}

static bool add_reverse_counts(json_t *object, const struct flow_record *record)
{
	return add_count(object, "rev_packets", record->traffic.rev_packets) &&
	       add_count(object, "rev_bytes", record->traffic.rev_bytes);
}

json_t *flow_to_json(const struct flow_record *record, bool bidirectional)
{
	json_t *flow = common_members(record);

	if (bidirectional)
		add_reverse_counts(flow, record);
	return flow;
}

static bool write_json(FILE *out, const struct flow_record *record, bool bidirectional)
{
	json_t *object = common_members(record);
	char id[COMMUNITY_ID_SIZE];
	char line[JSON_LINE_MAX];
	size_t size = 0;

	if (add_text(object, "reason", reason_names[record->reason]) &&
	    add_text(object, "community_id", format_community_id(id, &record->key)) &&
	    (!bidirectional || add_reverse_counts(object, record)))
		size = json_dumpb(object, line, sizeof(line), JSON_COMPACT);
	json_decref(object);
	if (size == 0 || size >= sizeof(line))
		return false;
	line[size++] = '\n';
	return fwrite(line, 1, size, out) == size;
}

bool record_write(FILE *out, const struct flow_record *record, struct record_format format)
{
	if (format.json_lines)
		return write_json(out, record, format.bidirectional);
	write_csv(out, record, format.bidirectional);
	return !ferror(out);
}

struct record_format record_format_for(const char *path, bool bidirectional)
{
	const char *extension = strrchr(path, '.');

	return (struct record_format){.json_lines = extension && strcmp(extension, ".jsonl") == 0,
	                              .bidirectional = bidirectional};
}

const char *record_format_header(struct record_format format)
{
	if (format.json_lines)
		return "";
	return format.bidirectional ? COLUMNS ",rev_packets,rev_bytes\n" : COLUMNS "\n";
}

bool record_format_starts(struct record_format format, const char *line)
{
	json_t *object;
	bool ours;

	if (!format.json_lines)
		return strcmp(line, record_format_header(format)) == 0;
	object = json_loads(line, 0, NULL);
	ours = json_object_get(object, "reason") && json_object_get(object, "community_id") &&
	       (json_object_get(object, "rev_packets") != NULL) == format.bidirectional;
	json_decref(object);
	return ours;
}
