/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the command line, and checks what the options say together. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "option_table.h"

#define MAX_FLOWS_PRESET 16000000U
#define STATEFUL_CLOSE_SECONDS 120U
#define STATEFUL_ESTABLISHED_SECONDS 86400U
#define STATEFUL_ANSWERED_SECONDS 180U
#define ONLY_FOR_A_FIREWALL " is only for a firewall; add --stateful, or leave it out"
#define NOTHING_IS_WATCHED " would do nothing, as no address is watched; add --protect PREFIX"

static const struct option *option_in(const char *word)
{
	if (strcmp(word, "-a") == 0)
		return option_named("auto-start");
	return strncmp(word, "--", 2) == 0 ? option_named(word + 2) : NULL;
}

bool is_application_option(const char *word)
{
	return strcmp(word, "-a") != 0 && option_in(word); /* the EAL has an -a of its own */
}

static void report_wrong_mode(const struct option *option)
{
	char places[80];
	char *at = places;

	for (unsigned mode = MODE_PORTS; mode <= MODE_LAST; mode *= 2) {
		if (option->modes & mode)
			at += sprintf(at, "%s%s %s",
			              at == places                ? ""
			              : option->modes >= 2 * mode ? ", "
			                                          : " and ",
			              mode == MODE_PORTS ? "on" : "in", mode_name(mode));
	}
	report("--%s works only %s; leave it out", option->name, places);
}

/* Not getopt_long(): it accepts abbreviations, which every new option would break. */
static bool take_option(struct options *options, bool given[], int count, char *words[], int *at)
{
	const char *word = words[*at];
	const struct option *option = option_in(word);
	const char *value = strchr(word, '=');
	const char *problem;

	if (!option) {
		report("%s is not an option of cuckooflow; see cuckooflow --help%s", word,
		       options->mode == MODE_PORTS ? ", and put EAL options before the --" : "");
		return false;
	}
	if (!(option->modes & options->mode)) {
		report_wrong_mode(option);
		return false;
	}
	if (value && !option->argument) {
		report("--%s takes no value; remove '%s'", option->name, value);
		return false;
	}
	if (value) {
		value++;
	} else if (option->argument) {
		if (*at + 1 == count || strncmp(words[*at + 1], "--", 2) == 0) {
			report("--%s needs a value: --%s %s", option->name, option->name,
			       option->argument);
			return false;
		}
		value = words[++*at];
	}
	given[option - option_table] = true;
	problem = option_store(option, value, options);
	if (problem)
		report("--%s '%s' %s", option->name, value, problem);
	return !problem;
}

static bool can_find_zones(const struct options *options)
{
	bool has_state;

	if (options->key_options.zone != CUCKOOFLOW_ZONE_VNI ||
	    options->decap.kinds & (1U << TUNNEL_VXLAN | 1U << TUNNEL_GENEVE))
		return true;
	/* A state file that was saved so would open under no other settings. */
	has_state = options->state && access(options->state, F_OK) == 0;
	report("%s--zone vni finds a VNI only in a tunnel that is opened; add --decap vxlan or "
	       "geneve",
	       has_state ? "warning: " : "");
	return has_state;
}

static void imply(struct options *options)
{
	options->stateful |= options->protect.count > 0;
	options->bidirectional |= options->stateful;
	/* Only a --config file tells check and explain whether the run will learn. */
	options->learn |= options->stateful ||
	                  (options->mode & (MODE_CHECK | MODE_EXPLAIN) && !options->config);
	options->talkers |= options->report != NULL;
	if (options->max_flows == OPTION_UNSET)
		options->max_flows = options->capacity == OPTION_UNSET
		                             ? MAX_FLOWS_PRESET
		                             : MAX(options->capacity, MAX_FLOWS_PRESET);
	if (!options->stateful)
		return;
	if (options->close_timeout == OPTION_UNSET)
		options->close_timeout = STATEFUL_CLOSE_SECONDS;
	if (options->established_timeout == OPTION_UNSET)
		options->established_timeout = STATEFUL_ESTABLISHED_SECONDS;
	if (options->answered_timeout == OPTION_UNSET)
		options->answered_timeout = options->idle_timeout ? MAX(options->idle_timeout,
		                                                        STATEFUL_ANSWERED_SECONDS)
		                                                  : 0;
}

/* Returns NULL, or why the options do not go together. */
static const char *conflict_in(const struct options *options)
{
	const bool watches_nothing = options->protect.count == 0 && options->mode == MODE_PORTS;

	if (options->mode == MODE_REPLAY && options->operand_count == 0)
		return "replay needs a capture: cuckooflow replay FILE, or - for stdin";
	if (options->capacity != OPTION_UNSET && options->capacity > options->max_flows)
		return "--capacity is more than --max-flows; lower the one or raise the other";
	if (options->default_action.bound == CUCKOOFLOW_BOUND_CUTOFF && !options->learn)
		return "cutoff as the --default-action needs an entry for each flow; add --learn";
	if (options->port_mask && options->port_list)
		return "--portmask and --portlist both choose the ports; give only one";
	if (options->established_timeout != OPTION_UNSET && !options->bidirectional)
		return "only a two-way flow becomes established, so --established-timeout would do "
		       "nothing; add --bidirectional, or leave it out";
	if (options->floating_states && !options->stateful)
		return "--floating-states" ONLY_FOR_A_FIREWALL;
	if (options->answered_timeout != OPTION_UNSET && !options->stateful)
		return "--answered-timeout" ONLY_FOR_A_FIREWALL;
	if (options->flood_threshold[0] && watches_nothing)
		return "--flood-threshold" NOTHING_IS_WATCHED;
	if (options->on_flood != ON_FLOOD_MITIGATE && watches_nothing)
		return "--on-flood" NOTHING_IS_WATCHED;
	return NULL;
}

enum exit_status options_parse(struct options *options, enum mode mode, int count, char *words[])
{
	bool given[OPTION_ROWS_MAX] = {0};
	const char *conflict;

	*options = (struct options){mode, calloc((size_t)count + 1, sizeof(*options->operands))};
	if (!options->operands) {
		report(OUT_OF_MEMORY);
		return EXIT_FAILED;
	}
	options_preset(options);
	for (int at = 0; at < count; at++) {
		if (words[at][0] == '-' && words[at][1] != '\0') {
			if (!take_option(options, given, count, words, &at))
				return EXIT_USAGE;
		} else if (mode & (MODE_PORTS | MODE_CHECK)) {
			report("'%s' follows no option; name a file as in --flows FILE", words[at]);
			return EXIT_USAGE;
		} else {
			options->operands[options->operand_count++] = words[at];
		}
	}
	if (options->config && !config_file_read(options, given))
		return EXIT_FAILED;
	imply(options);
	conflict = conflict_in(options);
	if (conflict)
		report("%s", conflict);
	return !conflict && can_find_zones(options) ? EXIT_DONE : EXIT_USAGE;
}

void options_free(struct options *options)
{
	for (struct config_line *line; (line = options->config_lines); free(line))
		options->config_lines = line->next;
	free(options->operands);
}
