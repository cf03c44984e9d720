/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/rules_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>

#include "formats/flows_file.h"
#include "formats/pattern_text.h"
#include "formats/table_file.h"

struct reading {
	struct rule_list *list;
	struct problems *problems;
	const struct rule_list_options *options;
	struct cuckoo_table *first_lines; /* by pattern */
	unsigned repeats;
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

static bool on_row(void *context, const struct table_row *row)
{
	struct reading *reading = context;
	struct rule rule = {.label = row->values[COLUMN_LABEL], .line = row->line};
	struct rule_pattern pattern;
	struct pattern_notes notes;
	const char *problem =
		rule_pattern_parse(row->values, reading->options->key_options, &pattern, &notes);
	unsigned column = notes.bad_field;
	char limit[COUNT_TEXT_SIZE];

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
	                                      .key_options = options->key_options};

	config.max_capacity = RULES_MAX;
	if (cuckoo_table_create(&config, &reading.first_lines) != 0)
		return problem_no_memory(problems, path);
	table_file_read(path, &handler, problems);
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
