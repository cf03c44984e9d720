/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-bench: reads the command line, and runs the chosen parts of one suite. */
#include <cuckoo/common.h>
#include <getopt.h>

#include "harness.h"

#define SEE_HELP "; see cuckooflow-bench --help"
#define FLOWS_MIN 1000U
#define FLOWS_MAX 100000000U

/* A suite's parts are together, and one that has only one leaves it without a name. */
static const struct part {
	const char *suite;
	const char *name;
	void (*run)(void);
} parts[] = {
	{"lookup", "ipv4", bench_lookup},
	{"lookup", "burst256", bench_lookup},
	{"lookup", "ipv6", bench_lookup},
	{"lookup", "auto", bench_lookup},
	{"lookup", "prefilter", bench_lookup},
	{"lookup", "library", bench_library},
	{"update", NULL, bench_update},
	{"load", NULL, bench_load},
	{"filter", NULL, bench_filter},
	{"pipeline", "forward", bench_forward},
	{"pipeline", "open", bench_open},
	{"pipeline", "replay", bench_replay},
	{"pipeline", "growth", bench_growth},
	{"pipeline", "learn", bench_learn},
	{"pipeline", "connections", bench_connections},
	{"pipeline", "rules", bench_rules},
};

/* The man page and the bash completion are made from this text, and depend on its layout. */
static void print_help(void)
{
	const char *suite = "";

	puts("Usage: cuckooflow-bench SUITE [PART...] [OPTION...]\n"
	     "\n"
	     "Measures cuckooflow on this machine. It needs no root, hugepages or EAL options.\n"
	     "\n"
	     "A figure is the median of runs that take turns with the peer's. Its spread is their\n"
	     "interquartile range over that median. A ratio above 1 means cuckooflow is ahead.\n"
	     "\n"
	     "Suites:\n"
	     "  lookup      hash, look up and count a packet, beside DPDK's rte_hash\n"
	     "  update      insert and delete in a full table, beside rte_hash\n"
	     "  load        how full each geometry of the table gets\n"
	     "  filter      speed, size and false positives, beside rte_member and Bloom filters\n"
	     "  pipeline    the whole program, beside dpdk-testpmd, nfpcapd and rte_acl");
	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		if (!part->name)
			continue;
		if (strcmp(suite, part->suite) != 0)
			printf("%s\nParts of %s (by default all of them):\n ", *suite ? "\n" : "",
			       part->suite);
		suite = part->suite;
		printf(" %s", part->name);
	}
	puts("\n\n"
	     "Options:\n"
	     "  --flows N   give the tables of lookup this many flows, in place of four sizes\n"
	     "  --json      print each result as one line of JSON\n"
	     "  --quick     make fewer runs, and leave out the largest sizes\n"
	     "  --tiny      check the answers at a tiny size; the times mean nothing\n"
	     "  --help      print this text\n"
	     "  --version   print the version\n"
	     "\n"
	     "Examples:\n"
	     "  $ cuckooflow-bench lookup ipv4 --quick\n"
	     "  $ taskset -c 2,3 cuckooflow-bench lookup --json > lookup.jsonl");
}

/* The mask of the suite's parts that have this name, or with NULL of all. */
static unsigned find_parts(const char *suite, const char *name)
{
	unsigned found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strcmp(suite, parts[i].suite) == 0 &&
		    (!name || (parts[i].name && strcmp(name, parts[i].name) == 0)))
			found |= 1U << i;
	}
	return found;
}

static enum exit_status finish_output(void)
{
	require(fflush(stdout) == 0 && !ferror(stdout),
	        "cannot write to standard output; check that it is open and has room");
	return EXIT_DONE;
}

static enum exit_status run_suite(char *words[])
{
	unsigned chosen = 0;

	bench.suite = words[0];
	if (!bench.suite || !find_parts(bench.suite, NULL)) {
		report("name one suite, such as %s" SEE_HELP, parts->suite);
		return EXIT_USAGE;
	}
	while (*++words) {
		if (!find_parts(bench.suite, *words)) {
			report("'%s' is not a part of %s" SEE_HELP, *words, bench.suite);
			return EXIT_USAGE;
		}
		chosen |= find_parts(bench.suite, *words);
	}
	CUCKOO_FOR_EACH_BIT(i, chosen ? chosen : find_parts(bench.suite, NULL)) {
		bench.part = parts[i].name;
		parts[i].run();
	}
	return finish_output();
}

int main(int argc, char *argv[])
{
	static const struct option options[] = {
		{"flows", required_argument, NULL, 'f'},
		{"json", no_argument, NULL, 'j'},
		{"quick", no_argument, NULL, 'q'},
		{"tiny", no_argument, NULL, 't'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},
		{0},
	};
	uint64_t flows;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'f':
			if (!parse_count(optarg, FLOWS_MAX, &flows) || flows < FLOWS_MIN) {
				report("--flows takes a number from 1K to 100M, and not '%s'",
				       optarg);
				return EXIT_USAGE;
			}
			bench.flows = (uint32_t)flows;
			break;
		case 'j':
			bench.json = true;
			break;
		case 'q':
			bench.quick = true;
			break;
		case 't':
			bench.quick = bench.tiny = true;
			break;
		case 'h':
			print_help();
			return finish_output();
		case 'V':
			puts("cuckooflow-bench " CUCKOOFLOW_VERSION);
			return finish_output();
		default: /* getopt_long() has named the option */
			report("the options are --flows, --json, --quick and --tiny" SEE_HELP);
			return EXIT_USAGE;
		}
	}
	return run_suite(argv + optind);
}
