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

/* One number stands for all flows, bans or mitigations, or a whole list. The packet tells which. */
static void narrow_down(struct reason *reason, struct cuckooflow *engine,
                        const struct cuckooflow_packet *packet)
{
	struct cuckooflow_decider *decider = &reason->decider;

	if (decider->kind == CUCKOOFLOW_BY_FLOW) {
		const struct cuckooflow_flow *flow = cuckooflow_get(engine, &packet->key);

		decider->label = flow && flow->origin != CUCKOOFLOW_LEARNED ? flow->label : NULL;
	} else if (decider->kind == CUCKOOFLOW_BY_MITIGATION) {
		const struct cuckooflow_mitigation *met =
			cuckooflow_explain_mitigation(engine, packet);

		decider->label = met ? met->label : NULL;
		reason->mitigation = met ? met->id : 0;
	} else if (decider->kind == CUCKOOFLOW_BY_BAN || decider->kind == CUCKOOFLOW_BY_BLOCKLIST) {
		const struct cuckooflow_decider *exact = cuckooflow_explain(engine, packet);

		if (exact && exact->number == decider->number)
			*decider = *exact;
		else if (decider->kind == CUCKOOFLOW_BY_BAN)
			decider->label = NULL;
		else
			*decider = *cuckooflow_decider(engine, decider->number);
	}
}

struct reason reason_find(struct cuckooflow *engine, uint64_t reloads,
                          const struct cuckooflow_detail *detail, uint32_t port)
{
	struct reason reason = {
		detail->verdict, detail->cause, NULL, {CUCKOOFLOW_BY_INVALID, .label = ""}};
	const struct cuckooflow_decider *decider;

	if (detail->cause == CUCKOOFLOW_CAUSE_NON_IP ||
	    detail->cause == CUCKOOFLOW_CAUSE_MALFORMED ||
	    detail->cause == CUCKOOFLOW_CAUSE_INVALID)
		return reason;
	decider = cuckooflow_decider(engine, detail->decider);
	/* Only the bans, and their number, are sure to be the same after a reload. */
	if (decider && (detail->reloads == (uint32_t)reloads || decider->kind == CUCKOOFLOW_BY_BAN))
		reason.decider = *decider;
	else
		reason.decider = (struct cuckooflow_decider){CUCKOOFLOW_BY_REMOVED};
	reason.decided_by = sources[reason.decider.kind];
	narrow_down(
		&reason, engine,
		&(struct cuckooflow_packet){detail->key, port, detail->bytes, detail->tcp_flags});
	return reason;
}

char *reason_comment(const struct reason *reason)
{
	const struct cuckooflow_decider *decider = &reason->decider;
	char verdict[VERDICT_TEXT_SIZE];
	char *comment = NULL;
	size_t size;
	FILE *out = open_memstream(&comment, &size);

	if (!out)
		return NULL;
	fputs(format_verdict(verdict, reason->verdict), out);
	if (reason->decided_by)
		fprintf(out, " by %s", reason->decided_by);
	if (reason->mitigation)
		fprintf(out, " %u", reason->mitigation);
	if (decider->path) {
		fputc(' ', out);
		write_for_terminal(out, decider->path);
	}
	if (decider->line)
		fprintf(out, ":%u", decider->line);
	fputs(remarks[reason->cause], out);
	if (decider->label && *decider->label) {
		fputs(", label ", out);
		write_for_terminal(out, decider->label);
	}
	if (fclose(out) == 0)
		return comment;
	free(comment);
	return NULL;
}
