/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/limit_text.h"

#define RATE_MAX 100000000U
#define SOURCE_CONNECTIONS_MAX 10000000U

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

static const char *parse_cell(const char *text, unsigned column, struct cuckooflow_limits *limits)
{
	uint64_t count;

	if (column == COLUMN_MAX_CONN_RATE)
		return parse_rate(text, &limits->max_conn_rate);
	if (column == COLUMN_MAX_SRC_CONN_RATE)
		return parse_rate(text, &limits->max_src_conn_rate);
	if (!parse_count(text, SOURCE_CONNECTIONS_MAX, &count) || count == 0)
		return "is not a number of connections; give 1 to 10M, or leave it empty for no "
		       "limit";
	limits->max_src_conns = (uint32_t)count;
	return NULL;
}

const char *limits_parse(const struct table_row *row, bool is_stateful, struct rule *rule,
                         unsigned *column)
{
	for (*column = COLUMN_MAX_CONN_RATE; *column <= COLUMN_MAX_SRC_CONNS; ++*column) {
		const char *problem;

		if (cell_is_any(row->values[*column]))
			continue;
		problem = parse_cell(row->values[*column], *column, &rule->limits);
		if (problem)
			return problem;
		if (rule->action.kind == CUCKOOFLOW_ACTION_DROP)
			return "limits what a rule lets in, and this one drops; make the action "
			       "pass, "
			       "which drops what is over the limit, or empty the cell";
		if (!is_stateful)
			return "needs connections to be followed; add --stateful, or empty the "
			       "cell";
	}
	return NULL;
}
