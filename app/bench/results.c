/* SPDX-License-Identifier: BSD-3-Clause */
#include "results.h"

#include <jansson.h>

#define SIGNIFICANT_DIGITS 5

/* Above 1 where we are ahead. */
static double ratio_of(const struct result *result)
{
	return result->more_is_better ? result->ours.value / result->theirs.value
	                              : result->theirs.value / result->ours.value;
}

static void set_figure(json_t *line, const char *value, const char *spread, struct figure figure)
{
	json_object_set_new(line, value, json_real(figure.value));
	if (figure.runs > 1)
		json_object_set_new(line, spread, json_real(figure.spread));
}

static void print_json(const char *suite, const struct result *result)
{
	json_t *line =
		json_pack("{ss ss ss}", "suite", suite, "case", result->name, "unit", result->unit);

	set_figure(line, "value", "spread", result->ours);
	if (result->peer) {
		json_object_set_new(line, "peer", json_string(result->peer));
		set_figure(line, "peer_value", "peer_spread", result->theirs);
		json_object_set_new(line, "ratio", json_real(ratio_of(result)));
	}
	json_dumpf(line, stdout, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	json_decref(line);
}

static void print_figure(struct figure figure)
{
	/* Shares and rates need more than two decimals. */
	printf(figure.value < 1 ? " %10.4g" : " %10.2f", figure.value);
	if (figure.runs > 1)
		printf(" %5.0f%%", 100 * figure.spread);
	else
		printf(" %6s", "-");
}

static void print_heading(void)
{
	printf("%-38s %-10s %10s %6s  %-17s %10s %6s %6s\n", "case", "unit", "cuckooflow", "spread",
	       "peer", "value", "spread", "ratio");
}

static void print_row(const struct result *result)
{
	printf("%-38s %-10s", result->name, result->unit);
	print_figure(result->ours);
	if (result->peer) {
		printf("  %-17s", result->peer);
		print_figure(result->theirs);
		printf(" %6.2f", ratio_of(result));
	}
}

void results_print(struct results *results, const struct result *result)
{
	if (results->json) {
		print_json(results->suite, result);
	} else {
		if (!results->has_heading)
			print_heading();
		results->has_heading = true;
		print_row(result);
	}
	putchar('\n');
	fflush(stdout); /* a suite runs for long, and its reader may be a pipe */
}
