/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/rules_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>

#define RATE_MAX 100000000U
#define SOURCE_CONNECTIONS_MAX 10000000U

struct reading {
	struct rules *rules;
	const struct rules_options *options;
	struct cuckoo_table *first_lines; /* by fingerprint */
	unsigned repeats;
	struct pattern_reader reader;
};

static uint32_t seconds_in(const char *unit)
{
	static const struct {
		const char *name;
		uint32_t seconds;
	} units[] = {{"s", 1},       {"sec", 1},  {"second", 1}, {"m", 60},     {"min", 60},
	             {"minute", 60}, {"h", 3600}, {"hr", 3600},  {"hour", 3600}};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0)
			return units[i].seconds;
	}
	return 0;
}

static const char *parse_rate(const char *text, struct cuckooflow_rate *rate)
{
	char copy[64];
	char *unit = copy;
	uint64_t count;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy) ||
	    !parse_count(trim(strsep(&unit, "/")), RATE_MAX, &count) || count == 0 || !unit ||
	    !seconds_in(trim(unit)))
		return "is not a rate; give 1 to 100M and a period, as in 1000/s, 6/min or 100/h, "
		       "or leave it empty for no limit";
	*rate = (struct cuckooflow_rate){(uint32_t)count, seconds_in(trim(unit))};
	return NULL;
}

static const char *parse_count_limit(const char *text, uint32_t *limit)
{
	uint64_t count;

	if (!parse_count(text, SOURCE_CONNECTIONS_MAX, &count) || count == 0)
		return "is not a number of connections; give 1 to 10M, or leave it empty for no "
		       "limit";
	*limit = (uint32_t)count;
	return NULL;
}

/* For a rule that has its action. */
static const char *parse_limit(const char *text, unsigned column, bool is_stateful,
                               struct rule *rule)
{
	struct cuckooflow_limits *limits = &rule->limits;
	const char *problem;

	if (cell_is_any(text))
		return NULL;
	if (column == COLUMN_MAX_SRC_CONNS)
		problem = parse_count_limit(text, &limits->max_src_conns);
	else
		problem = parse_rate(text, column == COLUMN_MAX_CONN_RATE
		                                   ? &limits->max_conn_rate
		                                   : &limits->max_src_conn_rate);
	if (!problem && rule->action.kind == CUCKOOFLOW_ACTION_DROP)
		return "limits what a rule lets in, and this one drops; make the action pass, "
		       "which drops what is over the limit, or empty the cell";
	if (!problem && !is_stateful)
		return "needs connections to be followed; add --stateful, or empty the cell";
	return problem;
}

/* Returns false having reported why. */
static bool parse_outcome(const struct table_row *row, const struct rules_options *options,
                          struct rule *rule)
{
	const char *const *values = row->values;
	const char *problem =
		cuckooflow_action_parse(values[COLUMN_ACTION], options->ports, &rule->action);
	uint64_t ttl;

	if (!problem && rule->action.bound == CUCKOOFLOW_BOUND_CUTOFF && !options->learns)
		problem = "in a rule needs an entry for each flow; add --learn";
	if (!cell_is_good(row, COLUMN_ACTION, problem))
		return false;
	for (unsigned column = COLUMN_MAX_CONN_RATE; column <= COLUMN_MAX_SRC_CONNS; column++) {
		if (!cell_is_good(row, column,
		                  parse_limit(values[column], column, options->is_stateful, rule)))
			return false;
	}
	if (*values[COLUMN_TTL] && !parse_number(values[COLUMN_TTL], 0, &ttl))
		return cell_is_good(
			row, COLUMN_TTL,
			"is for flows only, as a rule never expires; remove the ttl column");
	return cell_is_good(row, COLUMN_LABEL, any_label_problem(rule->label));
}

/* For the latest rule. Returns false when out of memory. */
static bool warn_if_repeated(struct reading *reading, const struct place *at)
{
	const struct rule *rule = &reading->rules->list[reading->rules->count - 1];
	void *first_line;
	int error = cuckoo_table_insert(reading->first_lines, &rule->fingerprint, &at->line,
	                                &first_line);

	if (error != -EEXIST)
		return error == 0;
	if (++reading->repeats <= REPORTED_LINES_MAX)
		warn_at(at->problems, at->path, at->line,
		        "this rule repeats the one on line %u, so it never applies; remove one of "
		        "the two",
		        *(const uint32_t *)first_line);
	else if (reading->repeats == REPORTED_LINES_MAX + 1)
		warn_at(at->problems, at->path, 0, "more repeated rules follow");
	return true;
}

static void on_row(void *context, const struct table_row *row)
{
	struct reading *reading = context;
	struct rule rule = {.label = row->values[COLUMN_LABEL], .line = row->at->line};
	struct pattern *patterns[FAMILY_COUNT];
	uint64_t port;

	if (reading->rules->count == RULES_MAX)
		give_up_at(row->at,
		           "there are more than 100,000 rules; move exact five-tuples to --flows, "
		           "and addresses to drop to --blocklist");
	if (row->at->gave_up || !parse_outcome(row, reading->options, &rule))
		return;
	if (row->lacks_key_column) {
		refuse_at(row->at, "the row ends before the last column of the key, as if cut "
		                   "short; write any where that is meant");
		return;
	}
	if (!patterns_parse(&reading->reader, row, patterns))
		return;
	if (parse_number(row->values[COLUMN_IN_PORT], CUCKOOFLOW_PORTS_MAX - 1, &port) &&
	    !(reading->options->ports >> port & 1))
		warn_once(row->at,
		          "port %u is not in use, so this rule matches nothing; name another",
		          (unsigned)port);
	if (!rules_append(reading->rules, rule, patterns) || !warn_if_repeated(reading, row->at))
		give_up_at(row->at, NO_MEMORY_FOR_FILE);
}

/* Returns false having reported why. */
static bool fill_conditions(struct table_row *row, const struct cuckooflow_rule *rule)
{
	size_t bytes = 0;

	for (size_t i = 0; i < rule->cells_count; i++) {
		const struct cuckooflow_cell *cell = &rule->cells[i];
		const unsigned column = cell->column ? column_named(cell->column) : COLUMN_NAMELESS;

		if (!is_cell_of_rules(column) || row->has_column[column] || !cell->value)
			return refuse_at(row->at,
			                 "cell %zu (%s) is unknown, repeated or has no value; the "
			                 "columns are " CONDITIONS ", and " LIMITS,
			                 i + 1, cell->column ? cell->column : "");
		row->has_column[column] = true;
		row->values[column] = cell->value;
		bytes += strlen(cell->value) + 1;
	}
	/* The pattern reader has room for one line of a file. */
	return bytes <= LINE_BYTES_MAX ||
	       refuse_at(row->at, "the cells are longer than 64 KiB; put the addresses in a list");
}

/* Each becomes a row, so that it has the meaning and the checks of one in a file. */
static void take_given(struct reading *reading, struct place *at)
{
	for (at->line = 1; at->line <= reading->options->given_count && !at->gave_up; at->line++) {
		const struct cuckooflow_rule *rule = &reading->options->given[at->line - 1];
		char action[CUCKOOFLOW_ACTION_TEXT_SIZE];
		struct table_row row = {at};

		table_row_clear(&row);
		row.values[COLUMN_ACTION] = cuckooflow_action_format(action, &rule->action);
		row.values[COLUMN_LABEL] = rule->label ? rule->label : "";
		if (fill_conditions(&row, rule))
			on_row(reading, &row);
	}
}

bool rules_load(struct rules *rules, const char *path, const struct rules_options *options,
                FILE *messages)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(uint64_t), sizeof(uint32_t), 64);
	struct reading *reading = calloc(1, sizeof(*reading));
	struct table table = {on_row, reading, options->patterns.key_options.icmp_types,
	                      .is_of_rules = true};
	struct problems problems = {messages};

	config.max_capacity = RULES_MAX;
	if (!reading || cuckoo_table_create(&config, &reading->first_lines) != 0) {
		free(reading);
		return problem_at(&problems, path, 0, NO_MEMORY_FOR_FILE);
	}
	reading->rules = rules;
	reading->options = options;
	reading->reader.options = options->patterns;
	if (options->given)
		take_given(reading, &(struct place){&problems, path});
	else
		table_read(&table, path, NULL, &problems);
	cuckoo_table_destroy(reading->first_lines);
	free(reading);
	return problems.count == 0 &&
	       (rules_compile(rules, classifier_path(CUCKOO_CPU_BEST), options->node) ||
	        problem_at(&problems, path, 0, NO_MEMORY_FOR_FILE));
}
