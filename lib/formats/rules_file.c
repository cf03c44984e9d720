/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/rules_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>

#include "formats/limit_text.h"
#include "formats/table_file.h"
#include "packet/prefix_text.h"

struct reading {
	struct rules *rules;
	const struct rules_options *options;
	struct problems problems;
	struct cuckoo_table *first_lines; /* by fingerprint */
	unsigned repeats;
	bool warned_of_in_port;
	bool warned_of_masking;
	bool warned_of_mapped;
	struct pattern_reader reader;
};

/* For the latest rule. Returns false when out of memory. */
static bool warn_if_repeated(struct reading *reading, const struct table_row *row)
{
	const struct rule *rule = &reading->rules->list[reading->rules->count - 1];
	void *first_line;
	int error = cuckoo_table_insert(reading->first_lines, &rule->fingerprint, &row->line,
	                                &first_line);

	if (error != -EEXIST)
		return error == 0;
	if (++reading->repeats <= REPORTED_LINES_MAX)
		warn_at(&reading->problems, row->path, row->line,
		        "this rule repeats the one on line %u, so it never applies; "
		        "remove one of the two",
		        *(const uint32_t *)first_line);
	else if (reading->repeats == REPORTED_LINES_MAX + 1)
		warn_at(&reading->problems, row->path, 0, "more repeated rules follow");
	return true;
}

static void warn_of_doubts(struct reading *reading, const struct table_row *row)
{
	uint64_t port;

	for (unsigned end = 0; end < ENDS; end++) {
		const char *text = row->values[end == END_SRC ? KEY_SRC : KEY_DST];

		if (reading->reader.masked[end])
			warn_once_at(&reading->problems, &reading->warned_of_masking, row->path,
			             row->line, "'%.80s' " PREFIX_MASKED_WARNING, text);
		if (reading->reader.mapped[end])
			warn_once_at(&reading->problems, &reading->warned_of_mapped, row->path,
			             row->line,
			             "'%.80s' is IPv4-mapped, so it matches IPv6 packets only; "
			             "for IPv4 traffic, write it in IPv4 form",
			             text);
	}
	if (parse_number(row->values[COLUMN_IN_PORT], CUCKOOFLOW_PORTS_MAX - 1, &port) &&
	    !(reading->options->ports >> port & 1))
		warn_once_at(&reading->problems, &reading->warned_of_in_port, row->path, row->line,
		             "port %u is not in use, so this rule matches nothing; name another",
		             (unsigned)port);
}

static const char *parse_outcome(const struct table_row *row, const struct rules_options *options,
                                 struct rule *rule, unsigned *column)
{
	const char *problem =
		cuckooflow_action_parse(row->values[COLUMN_ACTION], options->ports, &rule->action);
	uint64_t ttl;

	*column = COLUMN_ACTION;
	if (problem)
		return problem;
	if (rule->action.bound == CUCKOOFLOW_BOUND_CUTOFF && !options->learns)
		return "in a rule needs an entry for each flow; add --learn";
	problem = limits_parse(row, options->is_stateful, rule, column);
	if (problem)
		return problem;
	*column = COLUMN_TTL;
	if (*row->values[COLUMN_TTL] && !parse_number(row->values[COLUMN_TTL], 0, &ttl))
		return "is for flows only, as a rule never expires; remove the ttl column";
	*column = COLUMN_LABEL;
	return any_label_problem(rule->label);
}

static bool on_row(void *context, const struct table_row *row)
{
	struct reading *reading = context;
	struct rule rule = {.label = row->values[COLUMN_LABEL], .line = row->line};
	struct pattern *patterns[FAMILY_COUNT];
	char limit[COUNT_TEXT_SIZE];
	const char *problem;
	unsigned column;

	if (reading->rules->count == RULES_MAX) {
		problem_at(&reading->problems, row->path, row->line,
		           "there are more than %s rules; move exact five-tuples to --flows, "
		           "and addresses to drop to --blocklist",
		           format_count(limit, RULES_MAX));
		return false;
	}
	problem = parse_outcome(row, reading->options, &rule, &column);
	if (!problem && row->lacks_key_column) {
		problem_at(&reading->problems, row->path, row->line,
		           "the row ends before the last column of the key, as if cut short; "
		           "write any where that is meant");
		return true;
	}
	if (!problem) {
		problem = patterns_parse(&reading->reader, row->values, patterns);
		column = reading->reader.column;
	}
	if (problem) {
		table_row_problem(&reading->problems, row, column, problem);
		return true;
	}
	warn_of_doubts(reading, row);
	return (rules_append(reading->rules, rule, patterns) && warn_if_repeated(reading, row)) ||
	       problem_no_memory(&reading->problems, row->path);
}

static bool may_be_cell(unsigned column)
{
	return column < KEY_FIELDS || (column >= COLUMN_IN_PORT && column < COLUMN_COUNT);
}

/* Returns false having reported why. */
static bool fill_conditions(struct table_row *row, const struct cuckooflow_rule *rule,
                            struct problems *problems)
{
	size_t bytes = 0;

	for (size_t i = 0; i < rule->cells_count; i++) {
		const struct cuckooflow_cell *cell = &rule->cells[i];
		const unsigned column = cell->column ? column_named(cell->column) : COLUMN_NAMELESS;

		if (!may_be_cell(column) || row->has_column[column] || !cell->value) {
			problem_at(problems, row->path, row->line,
			           "cell %zu is unknown, repeated or has no value; the columns "
			           "are " CONDITIONS ", and " LIMITS,
			           i + 1);
			return false;
		}
		row->has_column[column] = true;
		row->values[column] = cell->value;
		bytes += strlen(cell->value) + 1;
	}
	/* The pattern reader has room for one line of a file. */
	if (bytes > LINE_BYTES_MAX)
		problem_at(problems, row->path, row->line,
		           "the cells are longer than 64 KiB; put the addresses in a list");
	return bytes <= LINE_BYTES_MAX;
}

/* Each becomes a row, so that it has the meaning and the checks of one in a file. */
static void take_given(struct reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->options->given_count; i++) {
		const struct cuckooflow_rule *rule = &reading->options->given[i];
		struct table_row row = {name, (uint32_t)i + 1};
		char action[CUCKOOFLOW_ACTION_TEXT_SIZE];

		for (unsigned column = 0; column < COLUMN_COUNT; column++)
			row.values[column] = "";
		row.values[COLUMN_ACTION] = cuckooflow_action_format(action, &rule->action);
		row.values[COLUMN_LABEL] = rule->label ? rule->label : "";
		if (fill_conditions(&row, rule, &reading->problems) && !on_row(reading, &row))
			return;
	}
}

bool rules_load(struct rules *rules, const char *path, const struct rules_options *options,
                FILE *messages)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(uint64_t), sizeof(uint32_t), 64);
	struct reading *reading = calloc(1, sizeof(*reading));
	const struct table_handler handler = {NULL, on_row, reading,
	                                      .key_options = options->patterns.key_options,
	                                      .reads_rules = true};
	bool good;

	config.max_capacity = RULES_MAX;
	if (!reading || cuckoo_table_create(&config, &reading->first_lines) != 0) {
		free(reading);
		return problem_no_memory(&(struct problems){messages}, path);
	}
	reading->rules = rules;
	reading->options = options;
	reading->problems.out = messages;
	reading->reader.options = options->patterns;
	if (options->given)
		take_given(reading, path);
	else
		table_file_read(path, &handler, &reading->problems);
	cuckoo_table_destroy(reading->first_lines);
	good = reading->problems.count == 0 &&
	       (rules_compile(rules, classifier_path(CUCKOO_CPU_BEST), options->node) ||
	        problem_no_memory(&reading->problems, path));
	free(reading);
	return good;
}
