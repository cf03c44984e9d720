/* SPDX-License-Identifier: BSD-3-Clause */
/* The views that are drawn again every second. */
#include <signal.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "ctl.h"
#include "packet/key_text.h"
#include "stats/stats.h"

#define HINT "every second; Ctrl-C quits"
#define HOME "\033[H"
/* Erases the old text, and the last column of a clipped line, where its overflow has piled up. */
#define END_LINE "\033[K\n"
#define ERASE_BELOW "\033[J"
#define CLIP_LINES "\033[?7l"
#define WRAP_LINES "\033[?7h"
#define END_FRAME END_LINE ERASE_BELOW WRAP_LINES
#define DEFAULT_HEIGHT 24U
#define FRAME_BYTES_MAX (1U << 18)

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

static void draw_stats(json_t *stats, json_t *rates)
{
	char text[COUNT_TEXT_SIZE];
	bool hides_zeros;
	const char *name;
	json_t *total;

	begin_frame();
	hides_zeros = lines_left < json_object_size(stats);
	printf("%-26s %26s %18s", HINT, hides_zeros ? "total (if not 0)" : "total", "per second");
	json_object_foreach(stats, name, total) {
		if ((json_integer_value(total) == 0 && hides_zeros) || !next_line())
			continue;
		printf("%-26s %26s", name, format_count(text, json_integer_value(total)));
		if (json_object_get(rates, name))
			printf(" %18s", format_count(text, count_in(rates, name)));
	}
	fputs(END_FRAME, stdout);
}

static void print_stats_line(json_t *stats, json_t *rates)
{
	char time[TIME_TEXT_SIZE];
	const char *name;
	json_t *total;

	printf("time=%s", format_time(time, system_clock(CLOCK_REALTIME)));
	json_object_foreach(stats, name, total) {
		printf(" %s=%" JSON_INTEGER_FORMAT, name, json_integer_value(total));
		if (json_object_get(rates, name))
			printf(" %s/s=%" JSON_INTEGER_FORMAT, name, count_in(rates, name));
	}
	putchar('\n');
}

static void print_stats_object(json_t *stats, json_t *rates)
{
	char time[TIME_TEXT_SIZE];

	json_object_set_new(stats, "time",
	                    json_string(format_time(time, system_clock(CLOCK_REALTIME))));
	json_object_set(stats, "per_second", rates);
	print_json(stats);
}

/* Of the counters, since the last call. NULL at the first. */
static json_t *rates_of(const json_t *stats)
{
	static json_int_t before[STAT_COUNT];
	static uint64_t before_at;
	const uint64_t now = system_clock(CLOCK_MONOTONIC);
	const double seconds = (double)(now - before_at) / MICROS_PER_SECOND;
	json_t *rates = before_at ? json_object() : NULL;

	for (unsigned i = 0; i < STAT_COUNT; i++) {
		const json_int_t total = count_in(stats, statistics[i].name);
		const double rate = (double)(total - before[i]) / seconds;

		if (rates && statistics[i].type == STAT_COUNTER)
			json_object_set_new(rates, statistics[i].name,
			                    json_integer((json_int_t)(rate + 0.5)));
		before[i] = total;
	}
	before_at = now;
	return rates;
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
	if (number < 1000)
		printf("%6d  ", (int)number);
	else
		printf("%5.1f%c  ", scaled, *prefix);
}

static void print_rates(const json_t *row)
{
	if (json_object_get(row, "packets_per_second")) {
		print_scaled(count_in(row, "packets_per_second"));
		print_scaled(count_in(row, "bits_per_second"));
	} else {
		printf("%6s  %6s  ", "-", "-");
	}
}

static int wider(int width, const char *text)
{
	return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void draw_top(const json_t *rows)
{
	int flow_width = wider(0, "flow");
	int action_width = wider(0, "action");
	char text[KEY_DISPLAY_SIZE];
	const json_t *flow;
	size_t i;

	json_array_foreach(rows, i, flow) {
		flow_width = wider(flow_width, format_flow(text, flow));
		action_width = wider(action_width, text_in(flow, "action"));
	}
	begin_frame();
	fputs("The fastest flows, " HINT, stdout);
	if (next_line())
		printf("%6s  %6s  %6s  %-*s  %-*s  label", "pps", "bit/s", "bytes", flow_width,
		       "flow", action_width, "action");
	json_array_foreach(rows, i, flow) {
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

static void draw_talkers(const json_t *rows)
{
	begin_frame();
	fputs("The heaviest talkers of the last few seconds, " HINT, stdout);
	if (next_line())
		printf("%6s  %6s  %6s  talker", "pps", "bit/s", "peers");
	for (size_t i = 0; i < json_array_size(rows) && next_line(); i++) {
		const json_t *talker = json_array_get(rows, i);

		print_rates(talker);
		print_scaled(count_in(talker, "peers"));
		write_for_terminal(stdout, text_in(talker, "key"));
	}
	fputs(END_FRAME, stdout);
}

/* Nothing needs undoing, and this works even while the instance does not answer. */
static void quit(int number)
{
	(void)number;
	_exit(EXIT_DONE);
}

void watch_if_wanted(const struct invocation *invocation)
{
	static char frame[FRAME_BYTES_MAX];
	const char *terminal = getenv("TERM");
	const bool draws = !invocation->as_json && isatty(STDOUT_FILENO) &&
	                   !(terminal && strcmp(terminal, "dumb") == 0);
	const bool has_talkers = json_object_get(invocation->request, "by");

	if (!invocation->watches && !(draws && is_command(invocation, "top")))
		return;
	if (!invocation->watches && !has_talkers && !json_object_get(invocation->request, "sort"))
		json_object_set_new(invocation->request, "sort", json_string("rate"));
	setvbuf(stdout, frame, _IOFBF, sizeof(frame)); /* one write a frame, so none is torn */
	signal(SIGINT, quit);
	signal(SIGTERM, quit);
	for (;; sleep(1)) {
		const json_t *reply = ask(invocation->request);
		json_t *stats = json_object_get(reply, "stats");
		json_t *rates = rates_of(stats);

		if (!stats)
			(has_talkers ? draw_talkers : draw_top)(json_object_get(reply, "rows"));
		else if (draws)
			draw_stats(stats, rates);
		else if (rates)
			(invocation->as_json ? print_stats_object : print_stats_line)(stats, rates);
		json_decref(rates);
		print_flush();
	}
}
