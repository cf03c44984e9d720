/* SPDX-License-Identifier: BSD-3-Clause */
#include "option_table.h"

#include <stddef.h>
#include <stdlib.h>

#include "endpoint.h"
#include "packet/key_text.h"

#define PORTS MODE_PORTS
#define RUN (MODE_PORTS | MODE_REPLAY)
#define ALL (RUN | MODE_CHECK | MODE_DIFF | MODE_EXPLAIN)
#define FLOWS_MAX 1000000000U
#define FIELD(name) offsetof(struct options, name)
#define HELP_COLUMN 30

/* clang-format off */
const struct option option_table[] = {
	{NULL, NULL, "Configuration", ALL},
	{"config", "FILE", "options as name = value lines; the command line wins",
	 ALL, ONE_FILE, FIELD(config)},

	{NULL, NULL, "Policy", ALL},
	{"flows", "FILE", "exact five-tuples; may repeat", ALL, FILES, FIELD(flows)},
	{"flow-action", "ACTION", "for flows that name none (pass)",
	 ALL, ACTION, FIELD(flow_action)},
	{"rules", "FILE", "wildcard rules; the first match wins", ALL, ONE_FILE, FIELD(rules)},
	{"blocklist", "FILE", "addresses to drop, also as FILE#PATH; may repeat",
	 ALL, FILES, FIELD(blocklists)},
	{"list", "NAME=FILE", "addresses that rules can name as list:NAME; may repeat",
	 ALL, NAMED_FILES, FIELD(lists)},
	{"max-shrink", "PERCENT", "refuse a reload in which a file loses more (50)",
	 PORTS, COUNT, FIELD(max_shrink), 0, 100, "50"},
	{"default-action", "ACTION", "for packets that nothing matches (pass)",
	 ALL, ACTION, FIELD(default_action), .preset = "pass"},
	{"non-ip-action", "ACTION", "for ARP and the like (pass)",
	 ALL, FLOWLESS_ACTION, FIELD(non_ip_action), .preset = "pass"},
	{"malformed-action", "ACTION", "for packets with bad or cut headers (drop)",
	 ALL, FLOWLESS_ACTION, FIELD(malformed_action), .preset = "drop"},
	{"dry-run", NULL, "count every verdict, but pass every packet", ALL, FLAG, FIELD(dry_run)},

	{NULL, NULL, "What a flow is", ALL},
	{"decap", "LIST", "key inside these tunnels: vxlan[:PORT],geneve,gre,erspan,gtpu,ipip or all",
	 ALL, TUNNELS, FIELD(decap)},
	{"zone", "off|vlan|vni", "keep equal five-tuples of different networks apart (off)",
	 ALL, CHOICE, FIELD(key_options.zone)},
	{"icmp-types", NULL, "ICMP's type and code take the place of the ports",
	 ALL, FLAG, FIELD(key_options.icmp_types)},

	{NULL, NULL, "Learning (a TIME is seconds, or as in 10m, 2h and 1d)", ALL},
	{"learn", NULL, "give every missed flow an entry, with its verdict",
	 ALL, FLAG, FIELD(learn)},
	{"bidirectional", NULL, "one entry for both directions", ALL, FLAG, FIELD(bidirectional)},
	{"stateful", NULL, "a firewall: both of those, and replies follow what was let out",
	 ALL, FLAG, FIELD(stateful)},
	{"floating-states", NULL, "tie no connection to its ports and VLAN, as for bonds and ECMP",
	 ALL, FLAG, FIELD(floating_states)},
	{"idle-timeout", "TIME", "when a learned flow ends (30; 0 is never)",
	 ALL, DURATION, FIELD(idle_timeout), 0, UINT32_MAX, "30"},
	{"close-timeout", "TIME", "the same for a closed TCP flow (as above; --stateful: 2m)",
	 ALL, DURATION, FIELD(close_timeout), 0, UINT32_MAX},
	{"established-timeout", "TIME", "the same for an established one (as above; --stateful: 24h)",
	 ALL, DURATION, FIELD(established_timeout), 0, UINT32_MAX},
	{"answered-timeout", "TIME", "--stateful: the same in a handshake, or once answered (3m)",
	 ALL, DURATION, FIELD(answered_timeout), 0, UINT32_MAX},
	{"active-timeout", "TIME", "when a busy flow gets an interim record (300; 0 is never)",
	 ALL, DURATION, FIELD(active_timeout), 0, UINT32_MAX, "300"},

	{NULL, NULL, "Floods", ALL},
	{"protect", "PREFIX", "find and stop floods at these; implies --stateful; may repeat",
	 ALL, PREFIXES, FIELD(protect)},
	{"on-flood", "mitigate|report", "stop a flood, or only say what would (mitigate)",
	 ALL, CHOICE, FIELD(on_flood)},
	{"flood-threshold", "RATE[,RATE]", "the least flood (10Kpps,100Mbps)",
	 ALL, RATES, FIELD(flood_threshold)},
	{"trust", "PREFIX", "sources that are never a flood, nor mitigated; may repeat",
	 ALL, PREFIXES, FIELD(trust)},

	{NULL, NULL, "Table (N may end in K or M)", ALL},
	{"capacity", "N", "flows to make room for (those in the files + 64K)",
	 ALL, COUNT, FIELD(capacity), 1, FLOWS_MAX},
	{"max-flows", "N", "where growth stops (16M)", ALL, COUNT, FIELD(max_flows), 1, FLOWS_MAX},
	{"table", "cuckoo|rte_hash", "ours, or DPDK's, which does not grow (cuckoo)",
	 ALL, CHOICE, FIELD(table)},
	{"prefilter", "auto|on|off", "ask a cuckoo filter first (auto: while it pays)",
	 ALL, CHOICE, FIELD(prefilter)},

	{NULL, NULL, "Output (a FILE may be - for stdout)", RUN | MODE_DIFF},
	{"records", "FILE", "flow records: CSV, or JSON Lines if named *.jsonl",
	 RUN, TEXT, FIELD(records), .is_output = true},
	{"ipfix", "udp|tcp://HOST:PORT", "the same records to a collector",
	 RUN, COLLECTOR, FIELD(ipfix), .is_output = true},
	{"summary", "FILE", "the final statistics as JSON",
	 RUN, TEXT, FIELD(summary), .is_output = true},
	{"report", "FILE", "an HTML page about the run, or JSON if named *.json",
	 RUN | MODE_DIFF, TEXT, FIELD(report), .is_output = true},
	{"talkers", NULL, "count the heaviest sources, destinations and ports",
	 RUN, FLAG, FIELD(talkers)},
	{"write", "FILE", "replay: the packets that were not dropped",
	 MODE_REPLAY, TEXT, FIELD(write), .is_output = true},
	{"write-dropped", "FILE", "replay: the others as pcapng, each with the reason",
	 MODE_REPLAY, TEXT, FIELD(write_dropped), .is_output = true},
	{"changes", "FILE", "diff: a CSV row for each flow that fares differently",
	 MODE_DIFF, TEXT, FIELD(changes), .is_output = true},

	{NULL, NULL, "In diff", MODE_DIFF},
	{"vs", NULL, "the options after this are the whole of the new policy",
	 MODE_DIFF, FLAG, FIELD(accepted)},
	{"fail-on-change", NULL, "exit with status 3 if any packet fares differently",
	 MODE_DIFF, FLAG, FIELD(fail_on_change)},

	{NULL, NULL, "In explain", MODE_EXPLAIN},
	{"in-port", "N", "the port that the packet comes in on (0)",
	 MODE_EXPLAIN, TEXT, FIELD(packet.in_port)},
	{"tcp-flags", "LETTERS", "its TCP flags, of FSRPAUEC (S)",
	 MODE_EXPLAIN, TEXT, FIELD(packet.tcp_flags)},
	{"length", "BYTES", "its IP length (60)", MODE_EXPLAIN, TEXT, FIELD(packet.length)},
	{"fragment", "yes|no", "whether it is a fragment (no)",
	 MODE_EXPLAIN, TEXT, FIELD(packet.fragment)},
	{"in-zone", "N", "its zone, under --zone (0)", MODE_EXPLAIN, TEXT, FIELD(in_zone)},

	{NULL, NULL, "On ports", PORTS},
	{"socket", "PATH", "for cuckooflow-ctl (beside DPDK's telemetry socket)",
	 PORTS, TEXT, FIELD(socket)},
	{"state", "FILE", "keep the flows across restarts", PORTS, TEXT, FIELD(state)},
	{"metrics", "[HOST:]PORT", "serve /metrics to Prometheus (on 127.0.0.1)",
	 PORTS, LISTENER, FIELD(metrics)},
	{"events", "FILE", "append commands, a sample of drops and more, as JSON Lines",
	 PORTS, TEXT, FIELD(events)},
	{"exit-on-eof", NULL, "exit when every net_pcap input file is used up",
	 PORTS, FLAG, FIELD(exit_on_eof)},

	{NULL, NULL, "On ports, as in dpdk-testpmd", PORTS},
	{"stats-period", "SECONDS", "print statistics this often",
	 PORTS, DURATION, FIELD(stats_period), 1, 86400},
	{"portmask", "HEX", "ports to use (all)", PORTS, MASK, FIELD(port_mask)},
	{"portlist", "LIST", "the same, in the order of pairing: 0,2-3",
	 PORTS, TEXT, FIELD(port_list)},
	{"port-topology", "paired|chained|loop", "where pass sends a packet (paired)",
	 PORTS, CHOICE, FIELD(port_topology)},
	{"forward-mode", "io|rxonly", "rxonly counts and sends nothing (io)",
	 PORTS, CHOICE, FIELD(forward_mode)},
	{"nb-cores", "N", "worker lcores (1)", PORTS, COUNT, FIELD(nb_cores), 1, 127, "1"},
	{"rxq", "N", "receive queues a port (1, or one for each rx_pcap)",
	 PORTS, COUNT, FIELD(rxq), 1, 1024},
	{"txq", "N", "transmit queues a port (as many as receive queues)",
	 PORTS, COUNT, FIELD(txq), 1, 1024},
	{"rxd", "N", "descriptors a receive queue (the driver's choice)",
	 PORTS, COUNT, FIELD(rxd), 0, UINT16_MAX, "0"},
	{"txd", "N", "descriptors a transmit queue (the driver's choice)",
	 PORTS, COUNT, FIELD(txd), 0, UINT16_MAX, "0"},
	{"burst", "N", "packets a poll, at least 8 on live ports (32)",
	 PORTS, COUNT, FIELD(burst), 1, 512, "32"},
	{"mbcache", "N", "mbufs cached by each lcore (250)",
	 PORTS, COUNT, FIELD(mbcache), 0, 512, "250"},
	{"mbuf-size", "N", "bytes an mbuf, with 128 of headroom (2176)",
	 PORTS, COUNT, FIELD(mbuf_size), 256, UINT16_MAX, "2176"},
	{"total-num-mbufs", "N", "mbufs a NUMA node (what the queues need)",
	 PORTS, COUNT, FIELD(total_num_mbufs), 1025, INT32_MAX},
	{"max-pkt-len", "N", "longest frame, for jumbo frames (1526 on a card)",
	 PORTS, COUNT, FIELD(max_pkt_len), 64, UINT16_MAX},
	{"rss-ip", NULL, "spread packets over queues by address (the default)",
	 PORTS, FLAG, FIELD(accepted)},
	{"rss-tcp", NULL, "and TCP by port as well", PORTS, FLAG, FIELD(rss_tcp)},
	{"rss-udp", NULL, "and UDP by port as well", PORTS, FLAG, FIELD(rss_udp)},
	{"disable-rss", NULL, "do not spread them", PORTS, FLAG, FIELD(disable_rss)},
	{"auto-start", NULL, NULL, PORTS, FLAG, FIELD(accepted)},
	{"no-flush-rx", NULL, NULL, PORTS, FLAG, FIELD(accepted)},
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(option_table) <= OPTION_ROWS_MAX, "raise OPTION_ROWS_MAX");

const struct option *option_named(const char *name)
{
	size_t length = strcspn(name, "=");

	for (size_t i = 0; i < ARRAY_SIZE(option_table); i++) {
		const char *known = option_table[i].name;

		if (known && strlen(known) == length && strncmp(name, known, length) == 0)
			return &option_table[i];
	}
	return NULL;
}

static const char *read_text(const char *text, const char **field)
{
	*field = text;
	return *text ? NULL : "is empty; give a value";
}

static const char *read_file(const char *text, struct path_list *list)
{
	if (list->count == PATH_LIST_MAX)
		return "is one file too many; join some, to have at most 256";
	return read_text(text, &list->paths[list->count++]);
}

static const char *read_named_file(const char *text, struct named_lists *lists)
{
	size_t length = strcspn(text, "= \t,;");
	const char *equals = text + length + strspn(text + length, " \t");
	const char *path = *equals == '=' ? equals + 1 + strspn(equals + 1, " \t") : "";

	if (length == 0 || length >= LIST_NAME_SIZE || !*path)
		return "is not NAME=FILE; give a name of one short word, as in bad=feed.txt";
	if (lists->count == NAMED_LISTS_MAX)
		return "is one list too many; join some, to have at most 255";
	memcpy(lists->names[lists->count], text, length);
	lists->lists[lists->count] = (struct cuckooflow_list){lists->names[lists->count], path};
	lists->count++;
	return NULL;
}

static const char *read_number(const struct option *option, const char *text, uint64_t *number)
{
	static char problem[160];
	char limits[2][COUNT_TEXT_SIZE];

	if ((option->kind == COUNT ? parse_count : parse_duration)(text, option->max, number) &&
	    *number >= option->min)
		return NULL;
	snprintf(problem, sizeof(problem),
	         option->kind == COUNT ? "is not allowed; give a whole number from %s to %s"
	                               : "is not allowed; give whole seconds from %s to %s, or a "
	                                 "duration such as 90s, 10m, 2h or 1d",
	         format_count(limits[0], option->min), format_count(limits[1], option->max));
	return problem;
}

static const char *read_choice(const struct option *option, const char *text, unsigned *field)
{
	static char problem[128];
	const char *word = option->argument;

	for (unsigned choice = 0; *word; choice++) {
		size_t length = strcspn(word, "|");

		if (strlen(text) == length && strncmp(text, word, length) == 0) {
			*field = choice;
			return NULL;
		}
		word += length + (word[length] == '|');
	}
	snprintf(problem, sizeof(problem), "is not supported; choose from %s", option->argument);
	return problem;
}

static const char *read_action(const char *text, bool has_flow, struct cuckooflow_action *action)
{
	const char *problem = cuckooflow_action_parse(text, CUCKOOFLOW_ALL_PORTS, action);

	if (!problem && !has_flow && (action->bound || action->kind == CUCKOOFLOW_ACTION_BALANCE))
		return "needs a flow, which these packets lack; use pass, drop or forward:N";
	return problem;
}

static const char *read_mask(const char *text, uint32_t *field)
{
	char *end;
	unsigned long long mask = strtoull(text, &end, 16);

	*field = (uint32_t)mask;
	return *end || mask == 0 || mask > UINT32_MAX
	               ? "is not a mask of ports; give it in hexadecimal, as 0x3 for ports 0 and 1"
	               : NULL;
}

static const char *read_prefix(const char *text, struct prefix_list *list)
{
	struct prefix prefix;
	bool masked;
	const char *problem = prefix_parse(text, &prefix, &masked);

	if (problem || masked)
		return problem ? problem
		               : "has host bits set; clear them, or for one host leave out the "
		                 "length";
	if (list->count == CUCKOOFLOW_PROTECTED_MAX)
		return "is one prefix too many; join some, to have at most 1,000";
	prefix_unmap(&prefix);
	list->prefixes[list->count++] = prefix_to_public(&prefix);
	return NULL;
}

/* They are written as in a limit. A unit that is left out has no threshold. */
static const char *read_rates(const char *text, uint64_t rates[2])
{
	rates[0] = rates[1] = UINT64_MAX;
	do {
		const int length = (int)strcspn(text, ",");
		char limit[CUCKOOFLOW_ACTION_TEXT_SIZE];
		struct cuckooflow_action action;

		snprintf(limit, sizeof(limit), "limit:%.*s", length, text);
		if (cuckooflow_action_parse(limit, 0, &action) || strchr(limit, '/') ||
		    rates[action.in_bytes] != UINT64_MAX)
			return "is not a rate in pps, in bps, or one of each; write it as "
			       "10Kpps,100Mbps";
		rates[action.in_bytes] = action.amount;
		text += length;
	} while (*text++);
	return NULL;
}

const char *option_store(const struct option *option, const char *text, struct options *options)
{
	void *field = (char *)options + option->field;

	switch (option->kind) {
	case FLAG:
		*(bool *)field = true;
		return NULL;
	case TEXT:
		return read_text(text, field);
	case ONE_FILE:
		return *(const char **)field
		               ? "is a second file, but there can be only one; join them"
		               : read_text(text, field);
	case COUNT:
	case DURATION:
		return read_number(option, text, field);
	case CHOICE:
		return read_choice(option, text, field);
	case ACTION:
	case FLOWLESS_ACTION:
		return read_action(text, option->kind == ACTION, field);
	case COLLECTOR:
		read_text(text, field);
		return endpoint_parse_url(text, &(struct endpoint){0});
	case LISTENER:
		read_text(text, field);
		return endpoint_parse_listener(text, &(struct endpoint){0});
	case MASK:
		return read_mask(text, field);
	case RATES:
		return read_rates(text, field);
	case PREFIXES:
		return read_prefix(text, field);
	case FILES:
		return read_file(text, field);
	case NAMED_FILES:
		return read_named_file(text, field);
	default:
		return decap_parse(text, field);
	}
}

void options_preset(struct options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_table); i++) {
		const struct option *option = &option_table[i];

		if (option->preset)
			option_store(option, option->preset, options);
		else if (option->kind == COUNT || option->kind == DURATION)
			*(uint64_t *)((char *)options + option->field) = OPTION_UNSET;
	}
}

void options_describe(FILE *out, unsigned modes)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_table); i++) {
		const struct option *option = &option_table[i];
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
