/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Correct endpoints talk through the tracker, over paths that delay, lose, repeat and reorder on
 * both sides of it, while a blind sender guesses. Each seed is a few connections on one five-tuple.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "track/tracker.h"
#include "unit.h"

#define SEEDS 1500U
#define CONNECTIONS 3U /* of each seed */
#define FLIGHTS_MAX 1024U
#define RETRY 40U /* ticks, which is more than a round trip */
#define TICKS_MAX 1000000U
#define GAP_MAX (56U << 20) /* with a window, that is 64 MB */
#define CLOSED (CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN)
#define OPEN (CUCKOOFLOW_ANSWERED | CUCKOOFLOW_ESTABLISHED)

#define check(property) \
	do { \
		if (!(property)) \
			fail_msg("seed %u, tick %u: %s", seed, now, #property); \
	} while (0)

static unsigned seed, now;
static unsigned short draws[3];

static uint32_t any(void)
{
	return (uint32_t)jrand48(draws);
}

static uint32_t below(uint32_t limit)
{
	return (uint32_t)((uint64_t)any() * limit >> 32);
}

/* The tracker, used as the engine does under rules that pass everything. */

static struct entry {
	struct tracker tracker;
	uint8_t proto;
	bool exists;
	unsigned opener;
} entry;

static void begin(uint8_t proto)
{
	draws[0] = draws[1] = draws[2] = (unsigned short)seed;
	entry = (struct entry){.proto = proto};
}

static uint8_t entry_state(void)
{
	return tracker_state(&entry.tracker);
}

/* Otherwise the next connection contends. There is room for only one SYN, and not for its scale. */
static bool is_vacant(void)
{
	return !entry.exists || (entry_state() & CLOSED) == CLOSED;
}

static bool passes(unsigned host, const struct segment *segment)
{
	const enum tracker_side from = host != entry.opener;
	const enum tracker_verdict verdict =
		entry.exists ? tracker_follow(&entry.tracker, entry.proto, from, segment)
			     : TRACKER_NEW;

	if (verdict == TRACKER_TAKEN_OVER) {
		entry.tracker = tracker_take_over(&entry.tracker, entry.proto, segment);
		entry.opener = !host;
	} else if (verdict == TRACKER_NEW && entry.exists && (entry_state() & CLOSED) != CLOSED) {
		tracker_contend(&entry.tracker, entry.proto, from, segment);
	} else if (verdict == TRACKER_NEW) {
		if (!tracker_may_open(entry.proto, segment))
			return false;
		entry = (struct entry){.proto = entry.proto, .exists = true, .opener = host};
		tracker_open(&entry.tracker, entry.proto, segment);
	}
	return verdict != TRACKER_INVALID;
}

/* The paths */

static struct path {
	struct flight {
		struct segment segment;
		unsigned from, due;
		bool has_passed;
	} flights[FLIGHTS_MAX];
	unsigned count;
	unsigned jitter, loss, repeats; /* in ticks, and percent */
	bool is_unwatched;
} path;

static void carry(struct flight flight)
{
	const unsigned copies = below(100) < path.loss ? 0 : 1 + (below(100) < path.repeats);

	for (unsigned i = 0; i < copies && path.count < FLIGHTS_MAX; i++) {
		flight.due = now + 1 + below(path.jitter + 1);
		path.flights[path.count++] = flight;
	}
}

/* TCP's ends. Their numbers count from the SYN, which is 0. */

enum ending {
	BY_FINS,
	BY_RESET,
	BY_CRASH, /* of both ends, so that the next connection has to contend */
};

static struct host {
	uint32_t first, peers_first;
	uint32_t acked, next, highest, fin, received;
	uint32_t window, peers_window, piece;
	uint8_t scale, peers_scale;
	unsigned retry_at;
	bool is_open, has_syn, has_fin, is_gone;
	bool closes_last; /* so it sends on a half-closed connection */
} hosts[2];

static unsigned shift_of(uint8_t scale, uint8_t other)
{
	return scale == SCALE_ABSENT || other == SCALE_ABSENT ? 0 : scale;
}

static void emit(unsigned from, uint32_t number, uint32_t length, uint8_t flags)
{
	const struct host *host = &hosts[from];
	const unsigned shift = flags & TCP_SYN ? 0 : shift_of(host->scale, host->peers_scale);
	const struct segment segment = {
		.seq = host->first + number,
		.ack = host->has_syn ? host->peers_first + host->received : 0,
		.length = length,
		.window = MIN(host->window >> shift, UINT16_MAX),
		.flags = flags | (host->has_syn ? TCP_ACK : 0),
		.scale = host->has_syn && host->peers_scale == SCALE_ABSENT ? SCALE_ABSENT
	                                                                    : host->scale};

	carry((struct flight){segment, from});
}

static void send_next(unsigned from)
{
	struct host *host = &hosts[from];
	const bool may_close = !host->closes_last || host->has_fin;
	uint32_t length = 0;
	uint8_t flags = TCP_SYN;

	if (!host->is_open || host->is_gone)
		return;
	if (now >= host->retry_at) {
		host->next = host->acked;
		host->retry_at = now + RETRY;
	}
	if (host->next > 0) {
		if (host->acked == 0 || host->next > host->fin)
			return;
		length = MIN(host->piece, host->fin - host->next);
		flags = may_close && host->next + length == host->fin ? TCP_FIN : 0;
		if ((!length && !flags) || host->next + length - host->acked > host->peers_window)
			return;
	}
	emit(from, host->next, length, flags);
	host->next += length + (flags != 0);
	host->highest = MAX(host->highest, host->next);
}

static void receive(unsigned to, const struct segment *segment)
{
	struct host *host = &hosts[to];
	const bool is_syn = segment->flags & TCP_SYN;
	const bool is_fin = segment->flags & TCP_FIN;
	const uint32_t size = segment->length + is_syn + is_fin;
	uint32_t number;

	if (host->is_gone) {
		if ((segment->flags & (TCP_ACK | TCP_RST)) == TCP_ACK)
			carry((struct flight){{.seq = segment->ack, .flags = TCP_RST}, to});
		return;
	}
	if (!host->has_syn && !is_syn)
		return;
	if (!host->has_syn) {
		host->peers_first = segment->seq;
		host->peers_scale = segment->scale;
		host->is_open = host->has_syn = true;
	}
	number = segment->seq - host->peers_first;
	if (segment->flags & TCP_RST) { /* as RFC 5961 has it */
		host->is_gone = number == host->received;
		if (number > host->received)
			emit(to, host->highest, 0, 0);
		return;
	}
	if (segment->flags & TCP_ACK && segment->ack - host->first > host->acked) {
		host->acked = segment->ack - host->first;
		host->next = MAX(host->next, host->acked);
		host->retry_at = now + RETRY;
	}
	host->peers_window = (uint32_t)segment->window
	                     << (is_syn ? 0 : shift_of(host->peers_scale, host->scale));
	if (number <= host->received && number + size > host->received) {
		host->received = number + size;
		host->has_fin = is_fin;
	}
	if (host->acked == 0)
		host->next = 0;
	else if (size > 0)
		emit(to, host->highest, 0, 0);
}

static void move_flights(void)
{
	unsigned kept = 0;

	/* What is sent meanwhile joins the end, and is not due. */
	for (unsigned i = 0; i < path.count; i++) {
		struct flight flight = path.flights[i];

		if (flight.due > now) {
			path.flights[kept++] = flight;
		} else if (flight.has_passed) {
			receive(!flight.from, &flight.segment);
		} else {
			check(path.is_unwatched || passes(flight.from, &flight.segment));
			flight.has_passed = true;
			carry(flight);
		}
	}
	path.count = kept;
}

static struct tally {
	unsigned guesses, passed, changed;
	uint64_t windows; /* the sum of those that the guesses were aimed at */
	unsigned connections, misjudged, gaps;
} tally;

/* A RST in the window is the one guess that may do harm, and that takes a large window. */
static void guess(unsigned as)
{
	static const uint8_t flags[] = {TCP_ACK, TCP_ACK | TCP_FIN, TCP_ACK | TCP_SYN, TCP_RST};
	struct segment segment = {.flags = flags[below(ARRAY_SIZE(flags))]};
	const struct entry before = entry;

	segment.seq = any();
	segment.ack = any();
	segment.window = (uint16_t)any();
	tally.guesses++;
	tally.windows += hosts[!as].window;
	tally.passed += passes(as, &segment);
	if (entry_state() != tracker_state(&before.tracker)) {
		tally.changed++;
		entry = before;
	}
}

static void make_hosts(void)
{
	const unsigned opener = below(2);
	const bool is_bulk = below(8) == 0;
	const uint32_t piece =
		is_bulk ? 1U << 20 : 1460; /* the former stands for a train of them */

	for (unsigned i = 0; i < 2; i++) {
		struct host *host = &hosts[i];

		*host = (struct host){.is_open = i == opener || (is_vacant() && below(8) == 0),
		                      .piece = piece};
		host->scale = is_bulk    ? 8 + below(is_vacant() ? 7 : SCALE_UNKNOWN - 7)
		              : below(4) ? below(11)
		                         : SCALE_ABSENT;
		host->window = piece * (2 + below(7));
		host->fin = 1 + below(piece * (is_bulk ? 200 : 40));
		host->first = below(2) ? any() : -below(host->fin + 2);
	}
	hosts[below(2)].closes_last = below(2);
}

static bool is_over(const struct host *host)
{
	return host->is_gone || (host->has_fin && host->acked > host->fin);
}

static void play_connection(enum ending ending)
{
	const unsigned victim = below(2);
	const unsigned forged = below(2); /* the engine knows on which side the other host is */
	bool may_gap = below(2);
	uint32_t gap_end = 0;
	uint32_t cut;

	make_hosts();
	cut = ending == BY_FINS ? UINT32_MAX : 1 + below(hosts[victim].fin);
	for (now = 0; path.count > 0 || !is_over(&hosts[0]) || !is_over(&hosts[1]); now++) {
		const uint32_t progress = hosts[0].highest + hosts[1].highest;
		const bool is_midway = hosts[0].acked > 1 && hosts[1].acked > 1 &&
		                       hosts[0].highest < MIN(hosts[0].fin, cut) / 4 * 3 &&
		                       hosts[1].highest < MIN(hosts[1].fin, cut) / 4 * 3;

		check(now < TICKS_MAX);
		if (is_midway && !path.is_unwatched) {
			check(entry_state() == OPEN);
			guess(forged);
		}
		if (is_midway && may_gap && below(16) == 0) {
			gap_end = progress + below(hosts[0].piece > 1460 ? GAP_MAX : 20000);
			may_gap = false;
			tally.gaps++;
		}
		path.is_unwatched = is_midway && progress < gap_end;
		if (hosts[victim].acked >= cut && hosts[!victim].acked && !hosts[victim].is_gone) {
			hosts[victim].is_gone = true;
			if (ending == BY_CRASH) {
				path.count = 0;
				return;
			}
			emit(victim, hosts[victim].highest, 0, TCP_RST);
		}
		if (hosts[victim].is_gone && !hosts[!victim].is_gone && now % RETRY == 0)
			emit(!victim, hosts[!victim].highest - 1, 0, 0); /* a keep-alive */
		send_next(0);
		send_next(1);
		move_flights();
	}
	tally.connections++;
	/* A FIN or RST gets no slack, so one that follows a stale ACK or a guess may be missed. */
	if ((entry_state() & CLOSED) != CLOSED ||
	    (ending == BY_FINS && entry_state() != (OPEN | CLOSED)))
		tally.misjudged++;
}

TEST(tcp_ends_are_followed_and_guesses_are_not)
{
	for (seed = 1; seed <= SEEDS; seed++) {
		begin(IPPROTO_TCP);
		for (unsigned i = 0; i < CONNECTIONS; i++) {
			path.jitter = below(2) * below(8);
			path.loss = below(2) * below(10);
			path.repeats = below(2) * below(10);
			play_connection((enum ending)below(BY_CRASH + 1));
		}
	}
	print_message(
		"%u connections ended, %u unnoticed; %u gaps; of %u guesses %u passed, and %u "
		"changed the state\n",
		tally.connections, tally.misjudged, tally.gaps, tally.guesses, tally.passed,
		tally.changed);
	assert_true(tally.gaps > SEEDS / 4 && tally.guesses > 100 * SEEDS);
	assert_true(tally.misjudged <= tally.connections / 200);
	/* The slack is a 32nd of each number's range, so one guess in 1,024 is near with both. */
	assert_in_range(tally.passed, tally.guesses / 2048, tally.guesses / 512);
	/* A quarter of them are RSTs, and the tracker may round a window up to double. */
	assert_true(tally.changed <= tally.windows >> 32);
}

/* SCTP */

enum chunk {
	DATA,
	INIT,
	INIT_ACK,
	SACK,
	HEARTBEAT,
	HEARTBEAT_ACK,
	ABORT,
	SHUTDOWN,
	SHUTDOWN_ACK,
	COOKIE_ECHO = 10,
	COOKIE_ACK,
	SHUTDOWN_COMPLETE = 14,
};

static uint32_t tags[2]; /* that each host expects */

/* Sends it a few times, and then a guess. */
static void say(unsigned from, enum chunk chunk, bool is_reflected)
{
	const struct segment segment = {.tag = chunk == INIT ? 0
	                                                     : tags[is_reflected ? from : !from],
	                                .initiate_tag = tags[from],
	                                .chunk = chunk,
	                                .is_reflected = is_reflected};
	struct segment blind = {.tag = any() | 1};

	do
		check(passes(from, &segment));
	while (below(4) == 0);
	blind.chunk = below(SHUTDOWN_COMPLETE + 1);
	blind.is_reflected = below(2);
	check(!(entry_state() & CUCKOOFLOW_ESTABLISHED) || !passes(below(2), &blind));
	now++;
}

static void play_association(void)
{
	const bool may_both_open = is_vacant();
	const bool is_picked_up = !entry.exists && below(4) == 0;
	const unsigned opener = below(2);
	const unsigned closer = below(2);

	tags[0] = any() | 1;
	tags[1] = any() | 1;
	say(opener, is_picked_up ? HEARTBEAT : INIT, false);
	if (!is_picked_up && may_both_open && below(4) == 0)
		say(!opener, INIT, false);
	say(!opener, is_picked_up ? HEARTBEAT_ACK : INIT_ACK, false);
	if (!is_picked_up) {
		check(entry_state() == CUCKOOFLOW_ANSWERED);
		say(opener, COOKIE_ECHO, false);
		say(!opener, COOKIE_ACK, false);
	}
	for (unsigned left = below(10); left > 0; left--)
		say(below(2), left % 2 ? DATA : SACK, false);
	check(entry_state() == OPEN);
	if (below(3) == 0) {
		say(closer, ABORT, below(2));
		check(entry_state() & CUCKOOFLOW_RESET);
	} else if (below(2)) { /* or else both crash */
		say(closer, SHUTDOWN, false);
		say(!closer, SHUTDOWN_ACK, false);
		say(closer, SHUTDOWN_COMPLETE, below(2));
		check(entry_state() == (OPEN | CLOSED));
	}
}

TEST(sctp_ends_are_followed_and_guesses_are_not)
{
	for (seed = 1; seed <= SEEDS; seed++) {
		begin(IPPROTO_SCTP);
		now = 0;
		for (unsigned i = 0; i < CONNECTIONS; i++)
			play_association();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tcp_ends_are_followed_and_guesses_are_not),
		cmocka_unit_test(sctp_ends_are_followed_and_guesses_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
