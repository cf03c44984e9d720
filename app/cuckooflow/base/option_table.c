/* SPDX-License-Identifier: BSD-3-Clause */
#include "option_table.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"
#include "text/text.h"

#define RUN (MODE_PORTS | MODE_REPLAY)
#define ALL (RUN | MODE_CHECK | MODE_DIFF | MODE_EXPLAIN)
#define FLOWS_MAX 1000000000U
#define FIELD(name) offsetof(struct options, name)
#define HELP_COLUMN 30

static const char *read_flag(const struct option *option, const char *text, void *field)
{
	(void)option;
	(void)text;
	*(bool *)field = true;
	return NULL;
}

static const char *read_text(const struct option *option, const char *text, void *field)
{
	(void)option;
	*(const char **)field = text;
	return *text ? NULL : "is empty; give a value";
}

static const char *read_single(const struct option *option, const char *text, void *field)
{
	if (*(const char **)field)
		return "is a second file, but there can be only one; join them";
	return read_text(option, text, field);
}

static const char *read_paths(const struct option *option, const char *text, void *field)
{
	struct path_list *list = field;

	if (list->count == PATH_LIST_MAX)
		return "is one file too many; join some, to have at most 256";
	return read_text(option, text, &list->paths[list->count++]);
}

static const char *read_list(const struct option *option, const char *text, void *field)
{
	struct named_lists *lists = field;
	size_t length = strcspn(text, "= \t,;");
	const char *equals = text + length + strspn(text + length, " \t");
	const char *path = *equals == '=' ? equals + 1 + strspn(equals + 1, " \t") : "";

	(void)option;
	if (length == 0 || length >= LIST_NAME_SIZE || !*path)
		return "is not NAME=FILE; give a name of one short word, as in bad=feed.txt";
	if (lists->count == NAMED_LISTS_MAX)
		return "is one list too many; join some, to have at most 255";
	memcpy(lists->names[lists->count], text, length);
	lists->lists[lists->count] = (struct cuckooflow_list){lists->names[lists->count], path};
	lists->count++;
	return NULL;
}

static const char *read_count(const struct option *option, const char *text, void *field)
{
	static char problem[128];
	char limits[2][COUNT_TEXT_SIZE];
	uint64_t *count = field;

	if (parse_count(text, option->max, count) && *count >= option->min)
		return NULL;
	snprintf(problem, sizeof(problem), "is not allowed; give a whole number from %s to %s",
	         format_count(limits[0], option->min), format_count(limits[1], option->max));
	return problem;
}

static const char *read_duration(const struct option *option, const char *text, void *field)
{
	static char problem[160];
	char limit[COUNT_TEXT_SIZE];
	uint64_t *seconds = field;

	if (parse_duration(text, option->max, seconds) && *seconds >= option->min)
		return NULL;
	snprintf(problem, sizeof(problem),
	         "is not allowed; give whole seconds from %u to %s, or a duration such as 90s, "
	         "10m, 2h or 1d",
	         (unsigned)option->min, format_count(limit, option->max));
	return problem;
}

static const char *read_decap(const struct option *option, const char *text, void *field)
{
	(void)option;
	return decap_parse(text, field);
}

static const char *read_choice(const struct option *option, const char *text, void *field)
{
	static char problem[128];
	const char *word = option->argument;

	for (unsigned choice = 0; *word; choice++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && strncmp(text, word, length) == 0) {
			*(unsigned *)field = choice;
			return NULL;
		}
		word += length + (word[length] == '|');
	}
	snprintf(problem, sizeof(problem), "is not supported; choose from %s", option->argument);
	return problem;
}

static const char *read_action(const struct option *option, const char *text, void *field)
{
	(void)option;
	return cuckooflow_action_parse(text, CUCKOOFLOW_ALL_PORTS, field);
}

static const char *read_flowless_action(const struct option *option, const char *text, void *field)
{
	const char *problem = read_action(option, text, field);
	const struct cuckooflow_action *action = field;

	if (!problem && (action->bound || action->kind == CUCKOOFLOW_ACTION_BALANCE))
		return "needs a flow, which these packets lack; use pass, drop or forward:N";
	return problem;
}

static const char *read_collector(const struct option *option, const char *text, void *field)
{
	read_text(option, text, field);
	return endpoint_parse_url(text, &(struct endpoint){0});
}

static const char *read_listener(const struct option *option, const char *text, void *field)
{
	read_text(option, text, field);
	return endpoint_parse_listener(text, &(struct endpoint){0});
}

static const char *read_mask(const struct option *option, const char *text, void *field)
{
	char *end;
	unsigned long long mask = strtoull(text, &end, 16);

	(void)option;
	*(uint32_t *)field = (uint32_t)mask;
	return *end || mask == 0 || mask > UINT32_MAX
	               ? "is not a mask of ports; give it in hexadecimal, as 0x3 for ports 0 and 1"
	               : NULL;
}

/* clang-format off */
static const struct option table[] = {
	{NULL, NULL, "Configuration", ALL},
	{"config", "FILE", "options as name = value lines; the command line wins",
	 ALL, read_single, FIELD(config)},

	{NULL, NULL, "Policy", ALL},
	{"flows", "FILE", "exact five-tuples; may repeat", ALL, read_paths, FIELD(flows)},
	{"flow-action", "ACTION", "for flows that name none (pass)",
	 ALL, read_action, FIELD(flow_action)},
	{"rules", "FILE", "wildcard rules; the first match wins", ALL, read_single, FIELD(rules)},
	{"blocklist", "FILE", "addresses to drop, also as FILE#PATH; may repeat",
	 ALL, read_paths, FIELD(blocklists)},
	{"list", "NAME=FILE", "addresses that rules can name as list:NAME; may repeat",
	 ALL, read_list, FIELD(lists)},
	{"max-shrink", "PERCENT", "refuse a reload in which a file loses more (50)",
	 MODE_PORTS, read_count, FIELD(max_shrink), 0, 100},
	{"default-action", "ACTION", "for packets that nothing matches (pass)",
	 ALL, read_action, FIELD(default_action)},
	{"non-ip-action", "ACTION", "for ARP and the like (pass)",
	 ALL, read_flowless_action, FIELD(non_ip_action)},
	{"malformed-action", "ACTION", "for packets with bad or cut headers (drop)",
	 ALL, read_flowless_action, FIELD(malformed_action)},
	{"dry-run", NULL, "count every verdict, but pass every packet",
	 ALL, read_flag, FIELD(dry_run)},

	{NULL, NULL, "What a flow is", ALL},
	{"decap", "LIST", "key inside these tunnels: vxlan[:PORT],geneve,gre,erspan,gtpu,ipip or all",
	 ALL, read_decap, FIELD(decap)},
	{"zone", "off|vlan|vni", "keep equal five-tuples of different networks apart (off)",
	 ALL, read_choice, FIELD(key_options.zone)},
	{"icmp-types", NULL, "ICMP's type and code take the place of the ports",
	 ALL, read_flag, FIELD(key_options.icmp_types)},

	{NULL, NULL, "Learning (a TIME is seconds, or as in 10m, 2h and 1d)", ALL},
	{"learn", NULL, "give every missed flow an entry, with its verdict",
	 ALL, read_flag, FIELD(learn)},
	{"bidirectional", NULL, "one entry for both directions",
	 ALL, read_flag, FIELD(bidirectional)},
	{"stateful", NULL, "a firewall: both of those, and replies follow what was let out",
	 ALL, read_flag, FIELD(stateful)},
	{"floating-states", NULL, "tie no connection to its ports and VLAN, as for bonds and ECMP",
	 ALL, read_flag, FIELD(floating_states)},
	{"idle-timeout", "TIME", "when a learned flow ends (30; 0 is never)",
	 ALL, read_duration, FIELD(idle_timeout), 0, UINT32_MAX},
	{"close-timeout", "TIME", "the same for a closed TCP flow (as above; --stateful: 2m)",
	 ALL, read_duration, FIELD(close_timeout), 0, UINT32_MAX},
	{"established-timeout", "TIME", "the same for an established one (as above; --stateful: 24h)",
	 ALL, read_duration, FIELD(established_timeout), 0, UINT32_MAX},
	{"answered-timeout", "TIME", "--stateful: the same in a handshake, or once answered (3m)",
	 ALL, read_duration, FIELD(answered_timeout), 0, UINT32_MAX},
	{"active-timeout", "TIME", "when a busy flow gets an interim record (300; 0 is never)",
	 ALL, read_duration, FIELD(active_timeout), 0, UINT32_MAX},

	{NULL, NULL, "Table (N may end in K or M)", ALL},
	{"capacity", "N", "flows to make room for (those in the files + 64K)",
	 ALL, read_count, FIELD(capacity), 1, FLOWS_MAX},
	{"max-flows", "N", "where growth stops (16M)",
	 ALL, read_count, FIELD(max_flows), 1, FLOWS_MAX},
	{"table", "cuckoo|rte_hash", "ours, or DPDK's, which does not grow (cuckoo)",
	 ALL, read_choice, FIELD(table)},
	{"prefilter", "auto|on|off", "ask a cuckoo filter first (auto: while it pays)",
	 ALL, read_choice, FIELD(prefilter)},

	{NULL, NULL, "Output (a FILE may be - for stdout)", RUN | MODE_DIFF},
	{"records", "FILE", "flow records: CSV, or JSON Lines if named *.jsonl",
	 RUN, read_text, FIELD(records), .is_output = true},
	{"ipfix", "udp|tcp://HOST:PORT", "the same records to a collector",
	 RUN, read_collector, FIELD(ipfix), .is_output = true},
	{"summary", "FILE", "the final statistics as JSON",
	 RUN, read_text, FIELD(summary), .is_output = true},
	{"report", "FILE", "an HTML page about the run, or JSON if named *.json",
	 RUN | MODE_DIFF, read_text, FIELD(report), .is_output = true},
	{"talkers", NULL, "count the heaviest sources, destinations and ports",
	 RUN, read_flag, FIELD(talkers)},
	{"write", "FILE", "replay: the packets that were not dropped",
	 MODE_REPLAY, read_text, FIELD(write), .is_output = true},
	{"write-dropped", "FILE", "replay: the others as pcapng, each with the reason",
	 MODE_REPLAY, read_text, FIELD(write_dropped), .is_output = true},
	{"changes", "FILE", "diff: a CSV row for each flow that fares differently",
	 MODE_DIFF, read_text, FIELD(changes), .is_output = true},

	{NULL, NULL, "In diff", MODE_DIFF},
	{"vs", NULL, "the options after this are the whole of the new policy",
	 MODE_DIFF, read_flag, FIELD(accepted)},
	{"fail-on-change", NULL, "exit with status 3 if any packet fares differently",
	 MODE_DIFF, read_flag, FIELD(fail_on_change)},

	{NULL, NULL, "In explain", MODE_EXPLAIN},
	{"in-port", "N", "the port that the packet comes in on (0)",
	 MODE_EXPLAIN, read_text, FIELD(packet.in_port)},
	{"tcp-flags", "LETTERS", "its TCP flags, of FSRPAUEC (S)",
	 MODE_EXPLAIN, read_text, FIELD(packet.tcp_flags)},
	{"length", "BYTES", "its IP length (60)", MODE_EXPLAIN, read_text, FIELD(packet.length)},
	{"fragment", "yes|no", "whether it is a fragment (no)",
	 MODE_EXPLAIN, read_text, FIELD(packet.fragment)},
	{"in-zone", "N", "its zone, under --zone (0)", MODE_EXPLAIN, read_text, FIELD(in_zone)},

	{NULL, NULL, "On ports", MODE_PORTS},
	{"socket", "PATH", "for cuckooflow-ctl (beside DPDK's telemetry socket)",
	 MODE_PORTS, read_text, FIELD(socket)},
	{"state", "FILE", "keep the flows across restarts",
	 MODE_PORTS, read_text, FIELD(state)},
	{"metrics", "[HOST:]PORT", "serve /metrics to Prometheus (on 127.0.0.1)",
	 MODE_PORTS, read_listener, FIELD(metrics)},
	{"events", "FILE", "append commands, a sample of drops and more, as JSON Lines",
	 MODE_PORTS, read_text, FIELD(events)},
	{"exit-on-eof", NULL, "exit when every net_pcap input file is used up",
	 MODE_PORTS, read_flag, FIELD(exit_on_eof)},

	{NULL, NULL, "On ports, as in dpdk-testpmd", MODE_PORTS},
	{"stats-period", "SECONDS", "print statistics this often",
	 MODE_PORTS, read_duration, FIELD(stats_period), 1, 86400},
	{"portmask", "HEX", "ports to use (all)", MODE_PORTS, read_mask, FIELD(port_mask)},
	{"portlist", "LIST", "the same, in the order of pairing: 0,2-3",
	 MODE_PORTS, read_text, FIELD(port_list)},
	{"port-topology", "paired|chained|loop", "where pass sends a packet (paired)",
	 MODE_PORTS, read_choice, FIELD(port_topology)},
	{"forward-mode", "io|rxonly", "rxonly counts and sends nothing (io)",
	 MODE_PORTS, read_choice, FIELD(forward_mode)},
	{"nb-cores", "N", "worker lcores (1)", MODE_PORTS, read_count, FIELD(nb_cores), 1, 127},
	{"rxq", "N", "receive queues a port (1, or one for each rx_pcap)",
	 MODE_PORTS, read_count, FIELD(rxq), 1, 1024},
	{"txq", "N", "transmit queues a port (as many as receive queues)",
	 MODE_PORTS, read_count, FIELD(txq), 1, 1024},
	{"rxd", "N", "descriptors a receive queue (the driver's choice)",
	 MODE_PORTS, read_count, FIELD(rxd), 0, UINT16_MAX},
	{"txd", "N", "descriptors a transmit queue (the driver's choice)",
	 MODE_PORTS, read_count, FIELD(txd), 0, UINT16_MAX},
	{"burst", "N", "packets a poll, at least 8 on live ports (32)",
	 MODE_PORTS, read_count, FIELD(burst), 1, 512},
	{"mbcache", "N", "mbufs cached by each lcore (250)",
	 MODE_PORTS, read_count, FIELD(mbcache), 0, 512},
	{"mbuf-size", "N", "bytes an mbuf, with 128 of headroom (2176)",
	 MODE_PORTS, read_count, FIELD(mbuf_size), 256, UINT16_MAX},
	{"total-num-mbufs", "N", "mbufs a NUMA node (what the queues need)",
	 MODE_PORTS, read_count, FIELD(total_num_mbufs), 1025, INT32_MAX},
	{"max-pkt-len", "N", "longest frame, for jumbo frames (1526 on a card)",
	 MODE_PORTS, read_count, FIELD(max_pkt_len), 64, UINT16_MAX},
	{"rss-ip", NULL, "spread packets over queues by address (the default)",
	 MODE_PORTS, read_flag, FIELD(accepted)},
	{"rss-tcp", NULL, "and TCP by port as well", MODE_PORTS, read_flag, FIELD(rss_tcp)},
	{"rss-udp", NULL, "and UDP by port as well", MODE_PORTS, read_flag, FIELD(rss_udp)},
	{"disable-rss", NULL, "do not spread them", MODE_PORTS, read_flag, FIELD(disable_rss)},
	{"auto-start", NULL, NULL, MODE_PORTS, read_flag, FIELD(accepted)},
	{"no-flush-rx", NULL, NULL, MODE_PORTS, read_flag, FIELD(accepted)},
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(table) <= OPTION_ROWS_MAX, "raise OPTION_ROWS_MAX");

const struct option *option_named(const char *name)
{
	size_t length = strcspn(name, "=");

	for (const struct option *option = table; option < table + ARRAY_SIZE(table); option++) {
		if (option->name && strlen(option->name) == length &&
		    strncmp(name, option->name, length) == 0)
			return option;
	}
	return NULL;
}

size_t option_row(const struct option *option)
{
	return (size_t)(option - table);
}

bool option_may_repeat(const struct option *option)
{
	return option->read == read_paths || option->read == read_list ||
	       option->read == read_decap;
}

void options_describe(FILE *out, unsigned modes)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		const struct option *option = &table[i];
		int width;

		if (!option->help || !(option->modes & modes))
			continue;
		if (!option->name) {
			fprintf(out, "\n%s:\n", option->help);
			continue;
		}
		width = fprintf(out, "  --%s %s", option->name,
		                option->argument ? option->argument : "");
		if (width + 2 > HELP_COLUMN) { /* help2man takes two spaces for the gap */
			fputc('\n', out);
			width = 0;
		}
		fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
	}
}
