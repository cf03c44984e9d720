/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace_command.h"

#include <errno.h>
#include <stdlib.h>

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

static void send_packet(struct trace *self, struct request *request,
                        const struct traced_packet *packet, uint64_t reloads)
{
	const struct filter *filter = &self->selection.filter;
	const struct reason reason = reason_find(request->instance->engine, reloads,
	                                         &packet->detail, packet->origin.port);
	json_t *line = NULL;

	if (reason.label && !filter_matches_label(filter, reason.label))
		return;
	if (reason.label || !filter->has_label)
		line = json_pack("{so}", "packet",
		                 traced_packet_to_json(request->instance, packet, &reason));
	if (line) {
		send_line(request->reply, line);
		self->count++;
	} else {
		self->passed_over++;
	}
}

static json_t *continue_trace(struct request *request)
{
	struct trace *self = request->session->rest.state;
	const uint64_t reloads = cuckooflow_stats(request->instance->engine, NULL)->reloads;
	struct tap *tap;

	if (!self->has_started) {
		if (!tracer_can_start(self->tracer))
			return request->session->must_end ? last_line(self, 0) : NULL;
		tracer_start(self->tracer, &self->selection);
		self->has_started = true;
		send_line(request->reply, json_pack("{sb}", "tracing", true));
	}
	for (unsigned i = 0; i < PACKETS_A_TURN && (tap = tracer_next(self->tracer)); i++) {
		send_packet(self, request, tap_peek(tap), reloads);
		/* What was lost after the last packet that was asked for is not missing. */
		if (self->count == self->wanted)
			return last_line(self, tracer_gaps(self->tracer));
		tap_pop(tap);
	}
	return request->session->must_end ? last_line(self, tracer_untaken(self->tracer)) : NULL;
}

static bool has_news(const void *state)
{
	const struct trace *self = state;

	return self->has_started ? tracer_next(self->tracer) != NULL
	                         : tracer_can_start(self->tracer);
}

static void end_trace(void *state)
{
	tracer_release(((struct trace *)state)->tracer);
}

/* Returns a failure, or NULL. */
static json_t *read_trace(struct trace *self, const struct request *request)
{
	static const uint8_t verdicts[] = {CUCKOOFLOW_PASS, 0, CUCKOOFLOW_DROP};
	const char *verdict = request_text(request, "verdict");
	const char *count = request_text(request, "count");
	const char *snap_length = request_text(request, "snap_length");
	uint64_t bytes = 0;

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
	return filter_read(&self->selection.filter, request->members);
}

json_t *run_trace(struct request *request)
{
	struct trace trace = {request->instance->tracer, .wanted = UINT64_MAX};
	json_t *failed = read_trace(&trace, request);
	struct trace *self;
	int error;

	if (failed)
		return failed;
	if (!trace.tracer)
		return failure("there are no ports to trace; use replay --write-dropped");
	self = malloc(sizeof(*self));
	error = self ? tracer_claim(trace.tracer) : -ENOMEM;
	if (error) {
		free(self);
		return error == -EBUSY ? failure("another trace is running, and there can be only "
		                                 "one; end that first")
		                       : failure(OUT_OF_MEMORY);
	}
	*self = trace;
	return request_continue(request,
	                        (struct continuation){continue_trace, self, end_trace, has_news});
}
