/* SPDX-License-Identifier: BSD-3-Clause */
/* What the options say. The table in option_table.c drives both parsing and --help. */
#ifndef APP_OPTIONS_H
#define APP_OPTIONS_H

#include <string.h>

#include "packet/decap.h"
#include "text/text.h"

/* An action as an argument of printf() or json_pack(). It lasts to the end of the block. */
#define ACTION_TEXT(action) cuckooflow_action_format((char[CUCKOOFLOW_ACTION_TEXT_SIZE]){0}, action)

#define OPTION_UNSET UINT64_MAX
#define PATH_LIST_MAX 256U

enum mode {
	MODE_PORTS = 1,
	MODE_REPLAY = 2,
	MODE_CHECK = 4,
	MODE_DIFF = 8,
	MODE_EXPLAIN = 16,
	MODE_LAST = MODE_EXPLAIN,
};

/* But for "ports", it is the command's. */
static inline const char *mode_name(enum mode mode)
{
	static const char *const names[] = {"ports", "replay", "check", "diff", "explain"};

	return names[__builtin_ctz(mode)];
}

enum port_topology {
	TOPOLOGY_PAIRED,
	TOPOLOGY_CHAINED,
	TOPOLOGY_LOOP
};
enum forward_mode {
	FORWARD_IO,
	FORWARD_RXONLY
};

struct path_list {
	const char *paths[PATH_LIST_MAX];
	size_t count;
};

#define NAMED_LISTS_MAX 255U
#define LIST_NAME_SIZE 64U

struct named_lists {
	struct cuckooflow_list lists[NAMED_LISTS_MAX];
	char names[NAMED_LISTS_MAX][LIST_NAME_SIZE];
	size_t count;
};

struct prefix_list {
	struct cuckooflow_prefix prefixes[CUCKOOFLOW_PROTECTED_MAX];
	size_t count;
};

enum on_flood {
	ON_FLOOD_MITIGATE,
	ON_FLOOD_REPORT
};

/* What explain is told of a packet beside its key. Each may be NULL. */
struct packet_texts {
	const char *in_port;
	const char *tcp_flags;
	const char *length;
	const char *fragment;
};

/* Numbers without a fixed default are OPTION_UNSET until given. Choices hold their enum. */
struct options {
	enum mode mode;
	const char **operands; /* captures and folders, or the key to explain; allocated */
	size_t operand_count;
	const char *config;
	struct config_line *config_lines; /* hold the texts that came from --config */

	struct path_list flows;
	const char *rules;
	struct path_list blocklists;
	struct named_lists lists;
	uint64_t max_shrink; /* in percent */
	struct cuckooflow_action flow_action; /* CUCKOOFLOW_ACTION_NONE unless given */
	struct cuckooflow_action default_action;
	struct cuckooflow_action non_ip_action;
	struct cuckooflow_action malformed_action;

	struct decap decap;
	struct key_options key_options;

	bool learn;
	bool bidirectional;
	bool stateful;
	bool dry_run;
	uint64_t idle_timeout; /* seconds; 0 is never */
	uint64_t active_timeout;
	uint64_t close_timeout;
	uint64_t established_timeout;
	uint64_t answered_timeout;
	bool floating_states;

	struct prefix_list protect;
	struct prefix_list trust;
	uint64_t flood_threshold[2]; /* packets and bits a second, as in struct cuckooflow_floods */
	unsigned on_flood;

	uint64_t capacity;
	uint64_t max_flows;
	unsigned table;
	unsigned prefilter;

	const char *records;
	const char *ipfix;
	const char *summary;
	const char *report;
	bool talkers;
	const char *write;
	const char *write_dropped;
	const char *socket;
	const char *metrics;
	const char *events;
	const char *state;
	uint64_t stats_period;
	bool exit_on_eof;

	const char *changes;
	bool fail_on_change;
	struct packet_texts packet;
	const char *in_zone;

	uint32_t port_mask; /* 0 means all */
	const char *port_list;
	uint64_t nb_cores;
	uint64_t rxq;
	uint64_t txq;
	uint64_t rxd;
	uint64_t txd;
	uint64_t burst;
	uint64_t mbcache;
	uint64_t mbuf_size;
	uint64_t total_num_mbufs;
	uint64_t max_pkt_len;
	unsigned port_topology;
	unsigned forward_mode;
	bool rss_tcp;
	bool rss_udp;
	bool disable_rss;
	bool accepted; /* set by the testpmd options that describe what we do anyway */
};

/* Reports why, if the words or the --config file are bad. Free the options either way. */
enum exit_status options_parse(struct options *options, enum mode mode, int count, char *words[]);
void options_free(struct options *options);
bool is_application_option(const char *word);
/* Lists the options of the given modes. */
void options_describe(FILE *out, unsigned modes);

#endif
