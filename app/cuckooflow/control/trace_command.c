/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace command: a line for each packet that the workers' taps copy. */
#include "commands.h"
#include "trace/packet_json.h"
#include "trace/tracer.h"

#define PACKETS_A_TURN 64U
#define TICK 1 /* millisecond, as a tap is soon full */

struct trace {
	struct tracer *tracer;
	struct trace_selection selection;
	uint64_t wanted;
	uint64_t passed_over; /* taken from a tap, perhaps wanted, and not sent */
};

static json_t *last_line(const struct trace *self, const struct session *session, uint64_t lost)
{
	return json_pack("{sb sI sI}", "ok", true, "count", (json_int_t)session->rows, "left_out",
	                 (json_int_t)(lost + self->passed_over));
}

static void send_packet(struct trace *self, struct session *session,
                        const struct traced_packet *packet, uint64_t reloads)
{
	const struct filter *filter = &self->selection.filter;
	const struct reason reason = reason_find(session->instance->engine, reloads,
	                                         &packet->detail, packet->origin.port);
	json_t *row = NULL;

	if (reason.decider.label && !filter_matches_label(filter, reason.decider.label))
		return;
	if (reason.decider.label || !filter->has_label)
		row = traced_packet_to_json(session->instance, packet, &reason);
	if (row)
		send_row(session, "packet", row);
	else
		self->passed_over++;
}

static json_t *trace(struct trace *self, struct session *session)
{
	while (!tracer_start(self->tracer, &self->selection)) {
		if (!session_wait(session, 0, TICK))
			return last_line(self, session, 0);
	}
	send_line(session, json_pack("{sb}", "tracing", true));
	for (bool goes_on = true; goes_on;) {
		uint64_t reloads;
		struct tap *tap;

		goes_on = session_wait(session, 0, tracer_next(self->tracer) ? 0 : TICK);
		reloads = cuckooflow_stats(session->instance->engine, NULL)->reloads;
		for (unsigned i = 0; i < PACKETS_A_TURN && (tap = tracer_next(self->tracer)); i++) {
			send_packet(self, session, tap_peek(tap), reloads);
			/* What was lost after the last packet that was asked for is not missing. */
			if (session->rows == self->wanted)
				return last_line(self, session,
				                 tracer_left_out(self->tracer, false));
			tap_pop(tap);
		}
	}
	return last_line(self, session, tracer_left_out(self->tracer, true));
}

static json_t *run(struct session *session)
{
	static const uint8_t verdicts[] = {CUCKOOFLOW_PASS, 0, CUCKOOFLOW_DROP};
	const char *verdict = request_text(session, "verdict");
	const char *count = request_text(session, "count");
	const char *snap_length = request_text(session, "snap_length");
	struct trace self = {session->instance->tracer, {.filter = session->filter}, UINT64_MAX};
	uint64_t bytes = 0;
	json_t *last;

	for (size_t i = 0; verdict && i < ARRAY_SIZE(verdicts); i++) {
		if (strcmp(verdict, verdict_name(verdicts[i])) == 0)
			self.selection.verdict = verdict_name(verdicts[i]);
	}
	if (verdict && !self.selection.verdict)
		return failure("'%s' is not a verdict; give pass, forward or drop", verdict);
	if (count && (!parse_count(count, INT64_MAX, &self.wanted) || self.wanted == 0))
		return failure("'%s' is not a count; give 1 or more, or leave it out", count);
	if (snap_length && !parse_number(snap_length, TRACE_SNAP_LENGTH, &bytes))
		return failure("'%s' is not a snap length; give 0 to %u", snap_length,
		               TRACE_SNAP_LENGTH);
	self.selection.snap_length = (uint32_t)bytes;
	if (!self.tracer)
		return failure("there are no ports to trace; use replay --write-dropped");
	if (self.tracer->is_claimed)
		return failure(
			"another trace is running, and there can be only one; end that first");
	self.tracer->is_claimed = true;
	last = trace(&self, session);
	tracer_release(self.tracer);
	return last;
}

const struct command trace_commands[] = {
	{"trace", FILTER_MEMBERS "verdict count snap_length ", run},
	{0},
};
