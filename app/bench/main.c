/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-bench: reads the command line, and runs one suite. */
#include <getopt.h>
#include <string.h>

#include <rte_eal.h>

#include "eal.h"
#include "suite.h"
#include "text/text.h"

#define SEE_HELP "; see cuckooflow-bench --help"

static const struct suite {
	const char *name;
	suite_fn *run;
	bool needs_eal;
	const char *summary;
	choose_fn *choose; /* NULL if it has no parts */
} suites[] = {
	{"lookup", suite_lookup, true, "hash, look up and count a packet, beside DPDK's rte_hash",
         suite_lookup_choose},
	{"update", suite_update, true, "insert and delete in a full table, beside rte_hash"},
	{"load", suite_load, false,
         "how full each geometry gets, its moves, and what a stash saves"},
	{"filter", suite_filter, true,
         "speed, size and false positives, beside rte_member and libbloom"},
	{"pipeline", suite_pipeline, false, "the whole program, beside dpdk-testpmd and nfpcapd",
         suite_pipeline_choose},
};

/* The man page and the bash completion are made from this text, and depend on its layout. */
static void print_help(void)
{
	puts("Usage: cuckooflow-bench SUITE [PART...] [--json] [--quick] [--tiny]\n"
	     "\n"
	     "Measures cuckooflow on this machine. It needs no root, hugepages or EAL options.\n"
	     "\n"
	     "A time is the median of runs that take turns with the peer's. Its spread is their\n"
	     "interquartile range over that median. A ratio above 1 means cuckooflow is ahead.\n"
	     "\n"
	     "Suites:");
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
		printf("  %-11s %s\n", suites[i].name, suites[i].summary);
	puts("\n"
	     "Parts of lookup (by default all of them, or with --quick the first):\n"
	     "  ipv4 burst32 burst256 auto prefilter updates churn lines readers libcuckoo ipv6\n"
	     "  zipf scale\n"
	     "\n"
	     "Parts of pipeline (by default all of them):\n"
	     "  forward replay latency bans parse growth learn connections rules\n"
	     "\n"
	     "Options:\n"
	     "  --json      print each result as one line of JSON\n"
	     "  --quick     make fewer and shorter runs, and end within 40 seconds\n"
	     "  --tiny      check the answers at a tiny size; the times mean nothing\n"
	     "  --help      print this text\n"
	     "  --version   print the version\n"
	     "\n"
	     "Examples:\n"
	     "  $ cuckooflow-bench lookup --quick\n"
	     "  $ taskset -c 2,3 cuckooflow-bench lookup --json > lookup.jsonl");
}

static const struct suite *find_suite(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++) {
		if (strcmp(name, suites[i].name) == 0)
			return &suites[i];
	}
	return NULL;
}

static enum exit_status finish_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_DONE;
	report("cannot write to standard output; check that it is open and has room");
	return EXIT_FAILED;
}

static enum exit_status run_suite(const struct suite *suite, bool json, bool quick)
{
	struct results results = {.suite = suite->name, .json = json};
	bool done;

	if (suite->needs_eal && !eal_start())
		return EXIT_FAILED;
	done = suite->run(&results, quick);
	if (suite->needs_eal)
		rte_eal_cleanup();
	return done ? finish_output() : EXIT_FAILED;
}

int main(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},    {"quick", no_argument, NULL, 'q'},
		{"tiny", no_argument, NULL, 't'},    {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'}, {0},
	};
	const struct suite *suite;
	bool json = false;
	bool quick = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'j':
			json = true;
			break;
		case 'q':
			quick = true;
			break;
		case 't':
			quick = is_tiny = true;
			break;
		case 'h':
			print_help();
			return finish_output();
		case 'V':
			puts("cuckooflow-bench " CUCKOOFLOW_VERSION);
			return finish_output();
		default: /* getopt_long() has named the option */
			report("the options are --json, --quick and --tiny" SEE_HELP);
			return EXIT_USAGE;
		}
	}
	if (optind == argc) {
		report("name one suite, such as %s" SEE_HELP, suites[0].name);
		return EXIT_USAGE;
	}
	suite = find_suite(argv[optind]);
	if (!suite) {
		report("'%s' is not a suite" SEE_HELP, argv[optind]);
		return EXIT_USAGE;
	}
	while (++optind < argc) {
		if (!suite->choose || !suite->choose(argv[optind])) {
			report("'%s' is not a part of %s" SEE_HELP, argv[optind], suite->name);
			return EXIT_USAGE;
		}
	}
	return run_suite(suite, json, quick);
}
