/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/ioctl.h>

#include "ctl.h"
#include "packet/key_text.h"
#include "stats/stats.h"

#define UNKNOWN (-1)
#define HINT "every second; Ctrl-C quits"
#define HOME "\033[H"
/* Erases the old text, and the last column of a clipped line, where its overflow has piled up. */
#define END_LINE "\033[K\n"
#define ERASE_BELOW "\033[J"
#define CLIP_LINES "\033[?7l"
#define WRAP_LINES "\033[?7h"
#define END_FRAME END_LINE ERASE_BELOW WRAP_LINES
#define DEFAULT_HEIGHT 24U

static unsigned lines_left;

/* Redraws a terminal in place. No mode outlasts a frame, so however we end it needs no repair. */
static void begin_frame(void)
{
	struct winsize size = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	/* Less the first, which begins here, and the cursor's. */
	lines_left = (size.ws_row > 1 ? size.ws_row : DEFAULT_HEIGHT) - 2;
	fputs(CLIP_LINES HOME, stdout);
}

/* False if the screen is full. */
static bool next_line(void)
{
	if (lines_left == 0)
		return false;
	lines_left--;
	fputs(END_LINE, stdout);
	return true;
}

static json_int_t rate_of(const struct statistic *statistic, const struct sample *now,
                          const struct sample *before)
{
	const char *name = statistic->name;

	if (!before->content || statistic->type != STAT_COUNTER)
		return UNKNOWN;
	return (json_int_t)((double)(count_in(now->content, name) -
	                             count_in(before->content, name)) *
	                            MICROS_PER_SECOND / (double)(now->micros - before->micros) +
	                    0.5);
}

void draw_stats(const struct sample *now, const struct sample *before)
{
	bool hides_zeros;

	begin_frame();
	hides_zeros = lines_left < STAT_COUNT;
	printf("%-26s %26s %18s", HINT, hides_zeros ? "total (if not 0)" : "total", "per second");
	for (const struct statistic *each = statistics; each < statistics + STAT_COUNT; each++) {
		json_int_t total = count_in(now->content, each->name);
		json_int_t rate = rate_of(each, now, before);
		char text[COUNT_TEXT_SIZE];

		if ((total == 0 && hides_zeros) || !next_line())
			continue;
		printf("%-26s %26s", each->name, format_count(text, (uint64_t)total));
		if (rate >= 0)
			printf(" %18s", format_count(text, (uint64_t)rate));
	}
	fputs(END_FRAME, stdout);
}

void print_stats_line(const struct sample *now, const struct sample *before)
{
	char time[TIME_TEXT_SIZE];

	if (!before->content)
		return;
	printf("time=%s", format_time(time, now->calendar_micros));
	for (const struct statistic *each = statistics; each < statistics + STAT_COUNT; each++) {
		printf(" %s=%" JSON_INTEGER_FORMAT, each->name, count_in(now->content, each->name));
		if (each->type == STAT_COUNTER)
			printf(" %s/s=%" JSON_INTEGER_FORMAT, each->name,
			       rate_of(each, now, before));
	}
	putchar('\n');
}

void print_stats_object(const struct sample *now, const struct sample *before)
{
	char time[TIME_TEXT_SIZE];
	json_t *object;
	json_t *rates;

	if (!before->content)
		return;
	object = json_copy(now->content);
	rates = json_object();
	for (const struct statistic *each = statistics; each < statistics + STAT_COUNT; each++) {
		if (each->type == STAT_COUNTER)
			json_object_set_new(rates, each->name,
			                    json_integer(rate_of(each, now, before)));
	}
	json_object_set_new(object, "time", json_string(format_time(time, now->calendar_micros)));
	json_object_set_new(object, "per_second", rates);
	print_json(object);
	json_decref(object);
}

static const char *format_flow(char text[KEY_DISPLAY_SIZE], const json_t *flow)
{
	struct prefix src;
	struct prefix dst;
	struct flow_key key;

	if (parse_address(text_in(flow, "src"), &src) || parse_address(text_in(flow, "dst"), &dst))
		return "?";
	flow_key_set(&key, src.family, (uint8_t)count_in(flow, "proto"), src.bytes,
	             (uint16_t)count_in(flow, "sport"), dst.bytes,
	             (uint16_t)count_in(flow, "dport"));
	/* Without --icmp-types both are 0, as they are for an echo reply. */
	flow_key_qualify(&key, (struct key_options){.icmp_types = key.sport || key.dport},
	                 (uint32_t)count_in(flow, "zone"));
	return flow_key_display(text, &key, json_object_get(flow, "rev_packets") != NULL);
}

/* As in 12.3M, to leave the width to the flow and its label. */
static void print_scaled(json_int_t number)
{
	const char *prefix = "KMGTPE";
	double scaled = (double)number / 1000;

	for (; scaled >= 999.95; prefix++)
		scaled /= 1000;
	if (number < 0)
		printf("%6s  ", "-");
	else if (number < 1000)
		printf("%6d  ", (int)number);
	else
		printf("%5.1f%c  ", scaled, *prefix);
}

static void print_rates(const json_t *row)
{
	const bool are_known = json_object_get(row, "packets_per_second") != NULL;

	print_scaled(are_known ? count_in(row, "packets_per_second") : UNKNOWN);
	print_scaled(are_known ? count_in(row, "bits_per_second") : UNKNOWN);
}

static int wider(int width, const char *text)
{
	return (int)strlen(text) > width ? (int)strlen(text) : width;
}

void draw_top(const struct sample *now, const struct sample *before)
{
	int flow_width = wider(0, "flow");
	int action_width = wider(0, "action");
	char text[KEY_DISPLAY_SIZE];
	const json_t *flow;
	size_t i;

	(void)before;
	json_array_foreach(now->content, i, flow) {
		flow_width = wider(flow_width, format_flow(text, flow));
		action_width = wider(action_width, text_in(flow, "action"));
	}
	begin_frame();
	fputs("The fastest flows, " HINT, stdout);
	if (next_line())
		printf("%6s  %6s  %6s  %-*s  %-*s  label", "pps", "bit/s", "bytes", flow_width,
		       "flow", action_width, "action");
	json_array_foreach(now->content, i, flow) {
		if (!next_line())
			break;
		print_rates(flow);
		print_scaled(count_in(flow, "bytes") + count_in(flow, "rev_bytes"));
		printf("%-*s  %-*s  ", flow_width, format_flow(text, flow), action_width,
		       text_in(flow, "action"));
		write_for_terminal(stdout, text_in(flow, "label"));
	}
	fputs(END_FRAME, stdout);
}

void draw_talkers(const struct sample *now, const struct sample *before)
{
	(void)before;
	begin_frame();
	fputs("The heaviest talkers of the last few seconds, " HINT, stdout);
	if (next_line())
		printf("%6s  %6s  %6s  talker", "pps", "bit/s", "peers");
	for (size_t i = 0; i < json_array_size(now->content) && next_line(); i++) {
		const json_t *talker = json_array_get(now->content, i);

		print_rates(talker);
		print_scaled(count_in(talker, "peers"));
		write_for_terminal(stdout, text_in(talker, "key"));
	}
	fputs(END_FRAME, stdout);
}
