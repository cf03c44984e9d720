/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks the mode, and says how to use the program. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "modes.h"
#include "text/text.h"

#define ALL_MODES (2U * MODE_LAST - 1)

/* The man page and the bash completion are made from this text, and depend on its layout. */
static void print_usage(FILE *out, unsigned modes)
{
	fputs("Usage: cuckooflow replay CAPTURE... [options]\n"
	      "  or:  cuckooflow [EAL options] -- [options]\n"
	      "  or:  cuckooflow check [options]\n"
	      "  or:  cuckooflow diff CAPTURE... [options] --vs [options]\n"
	      "  or:  cuckooflow explain PROTO SRC SPORT DST DPORT [options]\n"
	      "\n"
	      "Classifies packets by five-tuple, on DPDK ports or from captures.\n"
	      "With no command, it runs on ports, as dpdk-testpmd does.\n"
	      "\n"
	      "An ACTION is pass, drop, forward:N, balance:N+M, cutoff:N, limit:RATE or "
	      "limit-src:RATE.\n"
	      "A cutoff may be in bytes, as in cutoff:100kB. A RATE looks like 500pps or 20Mbps.\n"
	      "\n"
	      "Commands:\n"
	      "  replay CAPTURE...           classify pcap and pcapng files, compressed or not, "
	      "and\n"
	      "                              folders of them, in the order of time (- is stdin)\n"
	      "  check                       validate files, and say what they hold\n"
	      "  diff CAPTURE...             say what would change under the policy after --vs\n"
	      "  explain PROTO SRC SPORT DST DPORT\n"
	      "                              name the flow, rule or list that decides a packet\n"
	      "\n"
	      "Examples:\n"
	      "  $ cuckooflow replay day.pcap --flows flows.csv --records records.csv\n"
	      "  $ cuckooflow -l 0-2 -a 01:00.0 -a 01:00.1 -- --nb-cores 2 --flows flows.csv\n"
	      "  $ cuckooflow --no-huge --no-pci --vdev net_pcap0,rx_pcap=day.pcap -- "
	      "--exit-on-eof\n"
	      "  $ cuckooflow check --flows flows.csv\n"
	      "  $ cuckooflow diff day.pcap --rules live.csv --vs --rules new.csv\n"
	      "  $ cuckooflow explain tcp 192.0.2.1 40000 198.51.100.7 443 --rules live.csv\n"
	      "\n"
	      "Options:\n"
	      "  --help                      print this text; after a command or --, only its "
	      "options\n"
	      "  --version                   print the version\n",
	      out);
	options_describe(out, modes);
	if (modes != ALL_MODES)
		return;
	fputs("\n"
	      "EAL options, before the -- (the usual ones; DPDK has more):\n"
	      "  -l LIST                     lcores: the control thread's, then the workers'\n"
	      "  -a ADDRESS                  a PCI device to use; may repeat\n"
	      "  --vdev DEVICE               a virtual port: net_pcap0,... or net_af_packet0,...\n"
	      "  --no-pci                    use no PCI device\n"
	      "  --no-huge                   use no hugepages\n"
	      "  -m MEGABYTES                memory to take at the start\n"
	      "  --file-prefix PREFIX        tells instances on one machine apart (rte)\n",
	      out);
}

/* The position of `word`, or `argc`. */
static int find_word(int argc, char *argv[], const char *word)
{
	int at = 1;

	while (at < argc && strcmp(argv[at], word) != 0)
		at++;
	return at;
}

/* The EAL would answer these two common slips with a hundred lines about itself. */
static bool eal_words_make_sense(int count, char *argv[])
{
	if (count > 1 && argv[1][0] != '-') {
		report("'%s' is not a command; use cuckooflow replay CAPTURE, or see --help",
		       argv[1]);
		return false;
	}
	for (int i = 1; i < count; i++) {
		if (is_application_option(argv[i])) {
			report("%s stands among the EAL options; put it after a --, or use replay",
			       argv[i]);
			return false;
		}
	}
	return true;
}

static int run_two_policies(int argc, char *argv[])
{
	int split = find_word(argc, argv, "--vs");
	struct options options[2] = {0};
	int status;

	if (split == argc || find_word(argc - split, argv + split, "--vs") < argc - split) {
		report("diff needs one --vs between the old policy and the new, as in: cuckooflow "
		       "diff day.pcap --rules live.csv --vs --rules new.csv");
		return EXIT_USAGE;
	}
	status = options_parse(&options[0], MODE_DIFF, split - 2, argv + 2);
	if (status == EXIT_DONE)
		status = options_parse(&options[1], MODE_DIFF, argc - split - 1, argv + split + 1);
	if (status == EXIT_DONE)
		status = run_diff(&options[0], &options[1]);
	options_free(&options[0]);
	options_free(&options[1]);
	return status;
}

static int run(enum mode mode, int argc, char *argv[])
{
	int eal_count = find_word(argc, argv, "--");
	int first = mode != MODE_PORTS ? 2 : eal_count + (eal_count < argc);
	struct options options;
	int status;

	if (mode == MODE_PORTS && !eal_words_make_sense(eal_count, argv))
		return EXIT_USAGE;
	status = options_parse(&options, mode, argc - first, argv + first);
	if (status == EXIT_DONE)
		status = mode == MODE_PORTS    ? run_on_ports(&options, eal_count, argv)
		         : mode == MODE_REPLAY ? run_replay(&options)
		         : mode == MODE_CHECK  ? run_check(&options)
		                               : run_explain_offline(&options);
	options_free(&options);
	return status;
}

/* As head does once it has enough. Outputs of data have judged that for themselves. */
static bool reader_has_left(void)
{
	struct pollfd output = {.fd = STDOUT_FILENO};

	return poll(&output, 1, 0) > 0 && output.revents & POLLERR;
}

int main(int argc, char *argv[])
{
	enum mode mode = MODE_PORTS;
	int status = EXIT_DONE;

	if (argc < 2) {
		print_usage(stderr, 0);
		return EXIT_USAGE;
	}
	for (unsigned command = MODE_REPLAY; command <= MODE_LAST; command *= 2) {
		if (strcmp(argv[1], mode_name(command)) == 0)
			mode = command;
	}

	/* Whole lines, so that messages of instances that share a log do not mingle. */
	setlinebuf(stderr);
	/* A closed pipe or a file size limit is then a write error, which gets a message. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (find_word(argc, argv, "--help") < argc || find_word(argc, argv, "-h") < argc)
		print_usage(stdout, mode == MODE_PORTS && find_word(argc, argv, "--") == argc
		                            ? ALL_MODES
		                            : mode);
	else if (find_word(argc, argv, "--version") < argc)
		puts("cuckooflow " CUCKOOFLOW_VERSION);
	else
		status = mode == MODE_DIFF ? run_two_policies(argc, argv) : run(mode, argc, argv);
	if ((status == EXIT_DONE || status == EXIT_CHANGED) &&
	    (fflush(stdout) != 0 || ferror(stdout)) && !reader_has_left()) {
		report("cannot write to stdout; check where it leads");
		status = EXIT_FAILED;
	}
	return status;
}
