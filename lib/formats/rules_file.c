/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/rules_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>

#include "formats/flows_file.h"
#include "formats/table_file.h"

/* Files made from records have columns of these names too, with something else in them. */
static const struct {
	enum column column;
	bool (*add)(struct rule_pattern *pattern, const char *text);
	const char *problem;
} context_columns[] = {
	{COLUMN_IN_PORT, rule_pattern_add_port, "is not a port; use a number from 0 to 62, or any"},
	{COLUMN_TCP_FLAGS, rule_pattern_add_flags,
         "are not flags; use letters of FSRPAUEC, as in S for a set flag, or S/SA for SYN without "
         "ACK"},
};

/* So a cell of another form is an error only if some cell has ours. */
struct context_cells {
	bool any_is_ours;
	uint32_t other_line; /* the first of another form, or 0 */
	char other_text[81];
};

struct reading {
	struct rule_list *list;
	struct problems *problems;
	const struct rule_list_options *options;
	struct cuckoo_table *first_lines; /* by pattern */
	struct context_cells cells[ARRAY_SIZE(context_columns)];
	unsigned repeats;
	bool warned_of_in_port;
	bool warned_of_ports;
	bool warned_of_masking;
	bool warned_of_mapped;
};

/* Returns false when out of memory. */
static bool warn_if_repeated(struct reading *reading, const struct table_row *row,
                             const struct rule_pattern *pattern)
{
	void *first_line;
	int error = cuckoo_table_insert(reading->first_lines, pattern, &row->line, &first_line);

	if (error != -EEXIST)
		return error == 0;
	if (++reading->repeats <= REPORTED_LINES_MAX)
		warn_at(reading->problems, row->path, row->line,
		        "this rule repeats the one on line %u, so it never applies; "
		        "remove one of the two",
		        *(const uint32_t *)first_line);
	else if (reading->repeats == REPORTED_LINES_MAX + 1)
		warn_at(reading->problems, row->path, 0, "more repeated rules follow");
	return true;
}

static void warn_of_notes(struct reading *reading, const struct table_row *row,
                          const struct rule_pattern *pattern, const struct pattern_notes *notes)
{
	if (notes->ports_ignored)
		warn_once_at(reading->problems, &reading->warned_of_ports, row->path, row->line,
		             "%s", ports_ignored_warning(rule_pattern_proto(pattern)));
	for (unsigned end = 0; end < ENDS; end++) {
		const char *text = row->values[address_field(end)];

		if (notes->masked[end])
			warn_once_at(reading->problems, &reading->warned_of_masking, row->path,
			             row->line, "'%.80s' " PREFIX_MASKED_WARNING, text);
		if (prefix_is_mapped(&pattern->addresses[end]))
			warn_once_at(reading->problems, &reading->warned_of_mapped, row->path,
			             row->line,
			             "'%.80s' is IPv4-mapped, so it matches IPv6 packets only; "
			             "for IPv4 traffic, write it in IPv4 form",
			             text);
	}
}

static const char *parse_outcome(const struct table_row *row, uint32_t ports, struct rule *rule,
                                 unsigned *column)
{
	const char *problem = action_parse(row->values[COLUMN_ACTION], ports, &rule->action);
	uint64_t ttl;

	*column = COLUMN_ACTION;
	if (problem)
		return problem;
	*column = COLUMN_TTL;
	if (*row->values[COLUMN_TTL] && !parse_number(row->values[COLUMN_TTL], 0, &ttl))
		return "is for flows only, as a rule never expires; remove the ttl column";
	*column = COLUMN_LABEL;
	return label_problem(rule->label);
}

static const char *parse_context(struct reading *reading, const struct table_row *row,
                                 struct rule_pattern *pattern, unsigned *column)
{
	uint64_t port;

	for (size_t i = 0; i < ARRAY_SIZE(context_columns); i++) {
		const char *text = row->values[context_columns[i].column];
		struct context_cells *cells = &reading->cells[i];
		uint32_t mask_before = pattern->context_mask;

		if (context_columns[i].add(pattern, text)) {
			cells->any_is_ours |= pattern->context_mask != mask_before;
		} else if (cells->other_line == 0) {
			cells->other_line = row->line;
			snprintf(cells->other_text, sizeof(cells->other_text), "%s", text);
		}
	}
	if (parse_number(row->values[COLUMN_IN_PORT], ACTION_PORTS_MAX - 1, &port) &&
	    !(reading->options->ports >> port & 1))
		warn_once_at(reading->problems, &reading->warned_of_in_port, row->path, row->line,
		             "port %u is not in use, so this rule matches nothing; name another",
		             (unsigned)port);

	*column = COLUMN_TCP_FLAGS;
	if (!(pattern->context_mask & rule_context(0, 0, true)))
		return NULL;
	if (!pattern->any_proto && rule_pattern_proto(pattern) != IPPROTO_TCP)
		return "can match only TCP; make the proto tcp, or leave the flags out";
	pattern->any_proto = false;
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		pattern->protos[family] = pattern->in_family[family] ? IPPROTO_TCP : 0;
	return NULL;
}

static void judge_context_columns(struct reading *reading, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(context_columns); i++) {
		const struct context_cells *cells = &reading->cells[i];
		const char *name = column_name(context_columns[i].column);

		if (cells->other_line && cells->any_is_ours)
			problem_at(reading->problems, path, cells->other_line, "%s '%s' %s", name,
			           cells->other_text, context_columns[i].problem);
		else if (cells->other_line)
			warn_at(reading->problems, path, cells->other_line,
			        "ignoring the %s column, and " MATCHES_MORE ": '%s' %s", name,
			        cells->other_text, context_columns[i].problem);
	}
}

static bool on_row(void *context, const struct table_row *row)
{
	struct reading *reading = context;
	struct rule rule = {.label = row->values[COLUMN_LABEL], .line = row->line};
	struct rule_pattern pattern;
	struct pattern_notes notes;
	const char *problem =
		rule_pattern_parse(row->values, &reading->options->patterns, &pattern, &notes);
	unsigned column = notes.bad_field;
	char limit[COUNT_TEXT_SIZE];

	if (!problem)
		problem = parse_context(reading, row, &pattern, &column);
	if (!problem)
		problem = parse_outcome(row, reading->options->ports, &rule, &column);
	if (problem) {
		table_row_problem(reading->problems, row, column, problem);
		return true;
	}
	if (row->lacks_key_column) {
		problem_at(reading->problems, row->path, row->line,
		           "the row ends before the last column of the key, as if cut short; "
		           "write any where that is meant");
		return true;
	}
	if (reading->list->count == RULES_MAX) {
		problem_at(reading->problems, row->path, row->line,
		           "there are more than %s rules; move exact five-tuples to --flows, "
		           "and addresses to drop to --blocklist",
		           format_count(limit, RULES_MAX));
		return false;
	}
	warn_of_notes(reading, row, &pattern, &notes);
	return (warn_if_repeated(reading, row, &pattern) &&
	        rule_list_append(reading->list, rule, &pattern)) ||
	       problem_no_memory(reading->problems, row->path);
}

static bool on_header(void *context, const struct table_row *header)
{
	struct reading *reading = context;

	if (!header->has_column[COLUMN_ACTION])
		problem_at(reading->problems, header->path, header->line,
		           "the header has no action column; "
		           "rules need proto,src,sport,dst,dport,action");
	return header->has_column[COLUMN_ACTION];
}

bool rule_list_read(struct rule_list *list, const char *path,
                    const struct rule_list_options *options, struct problems *problems)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct rule_pattern), sizeof(uint32_t), 64);
	struct reading reading = {list, problems, options};
	const struct table_handler handler = {on_header, on_row, &reading,
	                                      .key_options = options->patterns.key_options,
	                                      .reads_rules = true};

	config.max_capacity = RULES_MAX;
	if (cuckoo_table_create(&config, &reading.first_lines) != 0)
		return problem_no_memory(problems, path);
	table_file_read(path, &handler, problems);
	judge_context_columns(&reading, path);
	cuckoo_table_destroy(reading.first_lines);
	return problems->count == 0;
}

struct rules *rules_load(const char *path, const struct rule_list_options *options, int node,
                         FILE *messages)
{
	struct problems problems = {messages};
	struct rule_list list = {0};
	struct rules *rules =
		rule_list_read(&list, path, options, &problems) ? rules_create(&list, node) : NULL;

	if (!rules && problems.count == 0)
		problem_at(&problems, path, 0,
		           "out of memory for these rules; free some (on hugepages, reserve more), "
		           "or use fewer rules that overlap");
	rule_list_free(&list);
	return rules;
}

bool rules_need_no_entries(const struct rules *rules, const char *path, FILE *messages)
{
	size_t count;
	const struct rule *list = rules_list(rules, &count);

	for (size_t i = 0; i < count; i++) {
		if (list[i].action.bound == BOUND_CUTOFF) {
			problem_at(&(struct problems){messages}, path, list[i].line,
			           "cutoff in a rule needs an entry for each flow; add --learn");
			return false;
		}
	}
	return true;
}
