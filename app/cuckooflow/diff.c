/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow diff: two offline engines get each burst, and their verdicts are compared. */
#include "base/eal.h"
#include "base/stop_signal.h"
#include "instance/instance.h"
#include "judge.h"
#include "modes.h"
#include "report/run_report.h"

struct diff {
	struct capture_merge captures;
	struct instance instances[SIDES];
	struct run_report reports[SIDES]; /* only the new side's is written */
	struct changes changes;
	struct output_file csv;
};

static const char *key_option_that_differs(const struct options *old, const struct options *fresh)
{
	char texts[SIDES][DECAP_TEXT_SIZE];

	if (strcmp(decap_format(texts[SIDE_OLD], &old->decap),
	           decap_format(texts[SIDE_NEW], &fresh->decap)) != 0)
		return "--decap";
	if (old->key_options.zone != fresh->key_options.zone)
		return "--zone";
	return old->key_options.icmp_types != fresh->key_options.icmp_types ? "--icmp-types" : NULL;
}

static bool share_output(const char *name, const char **old, const char **fresh)
{
	if (*old && *fresh) {
		report("%s is given on both sides of --vs, but there is only one; keep one", name);
		return false;
	}
	*old = *fresh = *old ? *old : *fresh;
	return true;
}

static bool join_options(struct options *old, struct options *fresh)
{
	const char *differing = key_option_that_differs(old, fresh);
	const char *shared = policy_files_shared_pipe(old, fresh);

	if (old->operand_count == 0 || fresh->operand_count > 0) {
		report("diff needs its captures before --vs, as in: cuckooflow diff day.pcap "
		       "--rules live.csv --vs --rules new.csv");
		return false;
	}
	if (differing) {
		report("the two policies differ in %s, and so in what a flow is; give it alike on "
		       "both sides of --vs",
		       differing);
		return false;
	}
	if (shared) {
		report("%s is on both sides of --vs, but a pipe can be read only once; save it to "
		       "a file",
		       shared);
		return false;
	}
	if (old->dry_run != fresh->dry_run)
		report("warning: only one side is a --dry-run, but diff compares the verdicts as "
		       "if both were enforced");
	old->dry_run = fresh->dry_run = false;
	fresh->fail_on_change |= old->fail_on_change;
	old->talkers = false;
	fresh->talkers = old->report || fresh->report;
	return share_output("--changes", &old->changes, &fresh->changes) &&
	       share_output("--report", &old->report, &fresh->report);
}

static bool start_eal(const struct options *old, const struct options *fresh)
{
	/* Two of rte_hash take their room from the one heap. */
	const struct options tables = {.table = old->table | fresh->table,
	                               .max_flows = old->max_flows + fresh->max_flows};

	return eal_start_if_needed(&tables) && eal_start_if_needed(old) &&
	       eal_start_if_needed(fresh);
}

static bool open_diff(struct diff *diff, const struct options *old, const struct options *fresh)
{
	struct instance_input input = {
		.workers = 1, .ports = CUCKOOFLOW_ALL_PORTS, .is_shared = true, .side = "old"};

	if (!capture_merge_open(&diff->captures, old) || !outputs_are_distinct(fresh, NULL, 0) ||
	    !start_eal(old, fresh) || !instance_open(&diff->instances[SIDE_OLD], old, &input))
		return false;
	input.is_shared = false;
	input.side = "new";
	if (!instance_open(&diff->instances[SIDE_NEW], fresh, &input) ||
	    !run_report_watch(&diff->reports[SIDE_OLD], &diff->instances[SIDE_OLD]) ||
	    !run_report_open(&diff->reports[SIDE_NEW], &diff->instances[SIDE_NEW]))
		return false;
	for (size_t i = 0; i < old->operand_count; i++)
		run_report_add_input(&diff->reports[SIDE_NEW], old->operands[i]);
	diff->changes = (struct changes){
		{diff->instances[SIDE_OLD].engine, diff->instances[SIDE_NEW].engine},
		old->bidirectional && fresh->bidirectional,
		.flows = {old->key_options}};
	return output_open(&diff->csv, fresh->changes);
}

static bool compare_packets(void *changes, const struct judgement *judged)
{
	return judged->count == 0 ||
	       changes_add(changes, judged->details[SIDE_OLD], judged->details[SIDE_NEW],
	                   judged->count, judged->packets->interface->number);
}

static bool write_report(struct diff *diff, json_t *changes)
{
	json_t *before;
	json_t *content;

	if (!diff->reports[SIDE_NEW].timeline)
		return true;
	before = run_report_content(&diff->reports[SIDE_OLD]);
	content = run_report_content(&diff->reports[SIDE_NEW]);
	json_object_del(before, "run");
	json_object_del(before, "talkers");
	json_object_del(before, "top_flows");
	json_object_set_new(content, "before", before);
	json_object_set(content, "changes", changes);
	return run_report_write_content(&diff->reports[SIDE_NEW], content);
}

static int compare(struct diff *diff, const struct options *options)
{
	const struct judge judge = {
		{&diff->instances[SIDE_OLD], &diff->instances[SIDE_NEW]},
		{diff->reports[SIDE_OLD].timeline, diff->reports[SIDE_NEW].timeline},
		true,
		compare_packets,
		&diff->changes};
	json_t *changes;
	bool has_changed;
	bool good;

	stop_signal_install();
	for (unsigned side = 0; side < SIDES; side++)
		instance_start(&diff->instances[side]);
	good = judge_captures(&judge, &diff->captures);
	diff->reports[SIDE_NEW].is_partial = !good;
	output_empty(&diff->csv);
	changes = changes_conclude(&diff->changes, diff->csv.stream);
	good = output_close(&diff->csv) && good;
	for (unsigned side = 0; side < SIDES; side++)
		good = instance_finish(&diff->instances[side]) && good;
	if (!changes)
		return EXIT_FAILED;
	good = write_report(diff, changes) && good;
	changes_print(stream_for_people(options), changes, diff->captures.packets);
	has_changed = changes_group_count(&diff->changes) > 0;
	json_decref(changes);
	if (!good)
		return EXIT_FAILED;
	return has_changed && options->fail_on_change ? EXIT_CHANGED : EXIT_DONE;
}

int run_diff(struct options *old, struct options *fresh)
{
	struct diff diff = {0};
	int status;

	if (!join_options(old, fresh))
		return EXIT_USAGE;
	status = open_diff(&diff, old, fresh) ? compare(&diff, fresh) : EXIT_FAILED;
	output_close(&diff.csv);
	changes_free(&diff.changes);
	for (unsigned side = 0; side < SIDES; side++) {
		run_report_close(&diff.reports[side]);
		instance_close(&diff.instances[side]);
	}
	eal_stop();
	capture_merge_close(&diff.captures);
	return status;
}
