/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow diff: two offline engines get each burst, and their verdicts are compared. */
#include "judge.h"
#include "modes.h"

struct diff {
	struct judge judge;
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

static bool compare_packets(struct judge *judge, const struct capture_packet packets[],
                            unsigned count)
{
	return count == 0 ||
	       changes_add(&((struct diff *)judge)->changes, judge->details[SIDE_OLD],
	                   judge->details[SIDE_NEW], count, packets->interface->number);
}

static bool write_report(struct run_report reports[SIDES], json_t *changes)
{
	json_t *before = run_report_content(&reports[SIDE_OLD]);

	json_object_del(before, "run");
	json_object_del(before, "talkers");
	json_object_del(before, "top_flows");
	reports[SIDE_NEW].more = json_pack("{so sO}", "before", before, "changes", changes);
	return run_report_write(&reports[SIDE_NEW]);
}

static int compare(struct diff *diff, const struct options *options)
{
	bool good = judge_run(&diff->judge);
	json_auto_t *changes = NULL;

	output_empty(&diff->csv);
	changes = changes_conclude(&diff->changes, diff->csv.stream);
	good = output_close(&diff->csv) && good;
	if (!changes)
		return EXIT_FAILED;
	good = (!options->report || write_report(diff->judge.reports, changes)) && good;
	changes_print(stream_for_people(options), changes, diff->judge.captures.packets);
	if (!good)
		return EXIT_FAILED;
	return diff->changes.group_count > 0 && options->fail_on_change ? EXIT_CHANGED : EXIT_DONE;
}

int run_diff(struct options *old, struct options *fresh)
{
	struct diff diff = {{compare_packets, true}};
	const struct instance *instances = diff.judge.instances;
	int status = EXIT_FAILED;

	if (!join_options(old, fresh))
		return EXIT_USAGE;
	if (judge_open(&diff.judge, old, fresh) && output_open(&diff.csv, fresh->changes)) {
		diff.changes =
			(struct changes){{instances[SIDE_OLD].engine, instances[SIDE_NEW].engine},
		                         old->bidirectional && fresh->bidirectional,
		                         .flows = {old->key_options}};
		status = compare(&diff, fresh);
	}
	changes_free(&diff.changes);
	judge_close(&diff.judge);
	return status;
}
