/* SPDX-License-Identifier: BSD-3-Clause */
#include "reason.h"

#include <stdlib.h>
#include <string.h>

#include "text/text.h"

static const char *const sources[] = {[CUCKOOFLOW_BY_RULE] = "rule",
                                      [CUCKOOFLOW_BY_BLOCKLIST] = "blocklist",
                                      [CUCKOOFLOW_BY_DEFAULT] = "default",
                                      [CUCKOOFLOW_BY_FLOW] = "flow",
                                      [CUCKOOFLOW_BY_BAN] = "ban",
                                      [CUCKOOFLOW_BY_REMOVED] = "earlier policy",
                                      [CUCKOOFLOW_BY_MITIGATION] = "mitigation"};

static const char *const remarks[] = {[CUCKOOFLOW_CAUSE_ACTION] = "",
                                      [CUCKOOFLOW_CAUSE_CUTOFF] = " (past its cutoff)",
                                      [CUCKOOFLOW_CAUSE_LIMIT] = " (over its limit)",
                                      [CUCKOOFLOW_CAUSE_NO_ENTRY] = " (no entry for the flow)",
                                      [CUCKOOFLOW_CAUSE_NON_IP] = " as non-IP",
                                      [CUCKOOFLOW_CAUSE_MALFORMED] = " as malformed",
                                      [CUCKOOFLOW_CAUSE_INVALID] = " as invalid",
                                      [CUCKOOFLOW_CAUSE_CHALLENGE] = " with a challenge"};

const char *verdict_name(uint8_t verdict)
{
	if (verdict < CUCKOOFLOW_PASS)
		return "forward";
	return verdict == CUCKOOFLOW_PASS ? "pass" : "drop";
}

const char *format_verdict(char text[VERDICT_TEXT_SIZE], uint8_t verdict)
{
	char *end = stpcpy(text, verdict_name(verdict));

	if (verdict < CUCKOOFLOW_PASS)
		sprintf(end, ":%u", verdict);
	return text;
}

/* One number stands for all flows, all bans or a whole list, so the key has to tell which one. */
static void name_decider(struct reason *reason, struct cuckooflow *engine,
                         enum cuckooflow_decider_kind source,
                         const struct cuckooflow_detail *detail, uint32_t port)
{
	const struct cuckooflow_decider *decider = NULL;
	const struct cuckooflow_flow *flow;

	reason->decided_by = sources[source];
	reason->kind = source;
	if (source == CUCKOOFLOW_BY_REMOVED)
		return;
	if (source == CUCKOOFLOW_BY_FLOW) {
		flow = cuckooflow_get(engine, &detail->key);
		reason->label = flow && flow->origin != CUCKOOFLOW_LEARNED ? flow->label : NULL;
		return;
	}
	if (source == CUCKOOFLOW_BY_BAN || source == CUCKOOFLOW_BY_BLOCKLIST)
		decider = cuckooflow_explain(
			engine, &(struct cuckooflow_packet){detail->key, port, detail->bytes,
		                                            detail->tcp_flags});
	if (!decider || decider->number != detail->decider) {
		if (source == CUCKOOFLOW_BY_BAN)
			return;
		decider = cuckooflow_decider(engine, detail->decider);
	}
	reason->path = decider->path;
	reason->line = decider->line;
	reason->label = decider->label;
}

struct reason reason_find(struct cuckooflow *engine, uint64_t reloads,
                          const struct cuckooflow_detail *detail, uint32_t port)
{
	struct reason reason = {detail->verdict, detail->cause, .label = "",
	                        .kind = CUCKOOFLOW_BY_INVALID};
	const struct cuckooflow_decider *decider;
	bool holds;

	if (detail->cause == CUCKOOFLOW_CAUSE_NON_IP ||
	    detail->cause == CUCKOOFLOW_CAUSE_MALFORMED ||
	    detail->cause == CUCKOOFLOW_CAUSE_INVALID)
		return reason;
	decider = cuckooflow_decider(engine, detail->decider);
	/* Only the bans, and their number, are sure to be the same after a reload. */
	holds = decider &&
	        (detail->reloads == (uint32_t)reloads || decider->kind == CUCKOOFLOW_BY_BAN);
	reason.label = NULL;
	name_decider(&reason, engine, holds ? decider->kind : CUCKOOFLOW_BY_REMOVED, detail, port);
	return reason;
}

char *reason_comment(const struct reason *reason)
{
	char verdict[VERDICT_TEXT_SIZE];
	char *comment = NULL;
	size_t size;
	FILE *out = open_memstream(&comment, &size);

	if (!out)
		return NULL;
	fputs(format_verdict(verdict, reason->verdict), out);
	if (reason->decided_by)
		fprintf(out, " by %s", reason->decided_by);
	if (reason->path) {
		fputc(' ', out);
		write_for_terminal(out, reason->path);
	}
	if (reason->line)
		fprintf(out, ":%u", reason->line);
	fputs(remarks[reason->cause], out);
	if (reason->label && *reason->label) {
		fputs(", label ", out);
		write_for_terminal(out, reason->label);
	}
	if (fclose(out) == 0)
		return comment;
	free(comment);
	return NULL;
}
