/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace command: a line for each packet that the workers' taps copy. */
#include <errno.h>

#include "commands.h"
#include "trace/packet_json.h"
#include "trace/tracer.h"

#define PACKETS_A_TURN 64U

struct trace {
	struct tracer *tracer;
	struct trace_selection selection;
	uint64_t wanted;
	bool has_started;
	uint64_t count;
	uint64_t passed_over; /* taken from a tap, perhaps wanted, and not sent */
};

static json_t *last_line(const struct trace *self, uint64_t lost)
{
	return json_pack("{sb sI sI}", "ok", true, "count", (json_int_t)self->count, "left_out",
	                 (json_int_t)(lost + self->passed_over));
}

static void send_packet(struct trace *self, struct session *session,
                        const struct traced_packet *packet, uint64_t reloads)
{
	const struct filter *filter = &self->selection.filter;
	const struct reason reason = reason_find(session->instance->engine, reloads,
	                                         &packet->detail, packet->origin.port);
	json_t *line = NULL;

	if (reason.label && !filter_matches_label(filter, reason.label))
		return;
	if (reason.label || !filter->has_label)
		line = json_pack("{so}", "packet",
		                 traced_packet_to_json(session->instance, packet, &reason));
	if (line) {
		send_line(session, line);
		self->count++;
	} else {
		self->passed_over++;
	}
}

static json_t *step(struct session *session)
{
	struct trace *self = session->state;
	const uint64_t reloads = cuckooflow_stats(session->instance->engine, NULL)->reloads;
	struct tap *tap;

	if (!self->has_started) {
		if (!tracer_can_start(self->tracer))
			return session->must_end ? last_line(self, 0) : NULL;
		tracer_start(self->tracer, &self->selection);
		self->has_started = true;
		send_line(session, json_pack("{sb}", "tracing", true));
	}
	for (unsigned i = 0; i < PACKETS_A_TURN && (tap = tracer_next(self->tracer)); i++) {
		send_packet(self, session, tap_peek(tap), reloads);
		/* What was lost after the last packet that was asked for is not missing. */
		if (self->count == self->wanted)
			return last_line(self, tracer_gaps(self->tracer));
		tap_pop(tap);
	}
	return session->must_end ? last_line(self, tracer_untaken(self->tracer)) : NULL;
}

static bool has_news(const struct session *session)
{
	const struct trace *self = session->state;

	return self->has_started ? tracer_next(self->tracer) != NULL
	                         : tracer_can_start(self->tracer);
}

static void release(struct session *session)
{
	tracer_release(session->instance->tracer);
}

static json_t *run(struct session *session)
{
	static const uint8_t verdicts[] = {CUCKOOFLOW_PASS, 0, CUCKOOFLOW_DROP};
	const char *verdict = request_text(session, "verdict");
	const char *count = request_text(session, "count");
	const char *snap_length = request_text(session, "snap_length");
	struct trace *self = session->state;
	uint64_t bytes = 0;
	int error;

	*self = (struct trace){session->instance->tracer, {.filter = session->filter}, UINT64_MAX};
	for (size_t i = 0; verdict && i < ARRAY_SIZE(verdicts); i++) {
		if (strcmp(verdict, verdict_name(verdicts[i])) == 0)
			self->selection.verdict = verdict_name(verdicts[i]);
	}
	if (verdict && !self->selection.verdict)
		return failure("'%s' is not a verdict; give pass, forward or drop", verdict);
	if (count && (!parse_count(count, INT64_MAX, &self->wanted) || self->wanted == 0))
		return failure("'%s' is not a count; give 1 or more, or leave it out", count);
	if (snap_length && !parse_number(snap_length, TRACE_SNAP_LENGTH, &bytes))
		return failure("'%s' is not a snap length; give 0 to %u", snap_length,
		               TRACE_SNAP_LENGTH);
	self->selection.snap_length = (uint32_t)bytes;
	if (!self->tracer)
		return failure("there are no ports to trace; use replay --write-dropped");
	error = tracer_claim(self->tracer);
	if (error == -EBUSY)
		return failure(
			"another trace is running, and there can be only one; end that first");
	return error ? failure(OUT_OF_MEMORY) : NULL;
}

const struct command trace_commands[] = {
	{"trace", FILTER_MEMBERS "verdict count snap_length ", run, step, sizeof(struct trace),
         .has_news = has_news, .release = release},
	{0},
};
