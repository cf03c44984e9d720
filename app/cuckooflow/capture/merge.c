/* SPDX-License-Identifier: BSD-3-Clause */
#include "merge.h"

#include <stdlib.h>

#include "base/output_file.h"
#include "base/stop_signal.h"

#define DESCRIPTORS_MAX 16U /* further files are opened anew for each block */
#define OVERLAP_MAX 16384U /* each takes a buffer */

struct merge_source {
	const struct listed_file *file;
	struct timeline *timeline; /* NULL unless it is open */
	bool is_skipped; /* it is no capture */
	bool has_packet; /* or else it has yet to start */
	uint64_t start;
	/* Its place in the heap. */
	uint64_t time;
	uint32_t nanoseconds;
};

/* The files that are no captures. */
struct skipped {
	size_t count;
	const char *first;
	struct read_failure why;
};

/* Of packets of the same time, those of the file that started first go first. */
static bool is_earlier(const struct merge_source *a, const struct merge_source *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	if (a->nanoseconds != b->nanoseconds)
		return a->nanoseconds < b->nanoseconds;
	return a->start != b->start ? a->start < b->start : a < b;
}

static void sift_down(struct capture_merge *merge, size_t at)
{
	struct merge_source **heap = merge->heap;
	struct merge_source *moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
		child += child + 1 < merge->heap_count && is_earlier(heap[child + 1], heap[child]);
		if (!is_earlier(heap[child], moved))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void close_source(struct capture_merge *merge, struct merge_source *source)
{
	if (!source->timeline)
		return;
	timeline_close(source->timeline);
	free(source->timeline);
	source->timeline = NULL;
	merge->open_count--;
}

/* Leaves no timeline, and reports why, if there is no room for one. */
static enum capture_opening open_source(struct capture_merge *merge, struct merge_source *source)
{
	enum capture_opening opening;

	if (merge->open_count == OVERLAP_MAX) {
		report("%s: more than 16,384 captures overlap in time; replay fewer at once, or "
		       "join some with mergecap",
		       source->file->path);
		return CAPTURE_UNUSABLE;
	}
	source->timeline = calloc(1, sizeof(*source->timeline));
	if (!source->timeline) {
		report(OUT_OF_MEMORY);
		return CAPTURE_UNUSABLE;
	}
	opening = capture_reader_open(&source->timeline->reader, source->file->path,
	                              merge->interfaces);
	if (++merge->open_count > DESCRIPTORS_MAX && !source->file->is_stream)
		capture_reader_let_go(&source->timeline->reader);
	return opening;
}

static inline int advance(struct merge_source *source)
{
	int result = timeline_advance(source->timeline);

	if (result > 0) {
		source->time = source->timeline->step.clock_time;
		source->nanoseconds = source->timeline->packet.nanoseconds % NANOS_PER_MICRO;
	}
	return result;
}

/* Puts the file on the heap, if it is a capture. Returns whether the run can go on. */
static bool survey(struct capture_merge *merge, const struct listed_file *file,
                   struct skipped *skipped)
{
	struct merge_source *source = &merge->sources[file - merge->list.files];
	enum capture_opening opening;
	bool good = true;

	*source = (struct merge_source){.file = file};
	opening = open_source(merge, source);
	if (!source->timeline)
		return false;
	if (opening == CAPTURE_OPENED) {
		merge->heap[merge->heap_count++] = source;
		merge->total_bytes += file->size;
		merge->has_pipe |= file->is_stream && file->size == 0;
		if (file->is_stream)
			return true;
		advance(source); /* a failure is met again when its turn comes */
		source->start = source->time;
	} else if (file->is_named && (opening != CAPTURE_EMPTY || merge->list.count == 1)) {
		capture_reader_report_refusal(&source->timeline->reader);
		good = false;
	} else if (opening == CAPTURE_UNUSABLE) {
		capture_reader_report_refusal(&source->timeline->reader);
		merge->failed = true;
	} else {
		source->is_skipped = true;
		if (skipped->count++ == 0) {
			skipped->first = file->path;
			skipped->why = source->timeline->reader.parser.failure;
		}
	}
	close_source(merge, source);
	return good;
}

static void report_skipped(const struct skipped *skipped)
{
	char count[COUNT_TEXT_SIZE];

	if (skipped->count > 0)
		report("warning: skipping %s file%s with no capture in %s %s (%s); %s",
		       format_count(count, skipped->count), plural(skipped->count),
		       skipped->count == 1 ? "it:" : "them, such as", skipped->first,
		       skipped->why.cause, skipped->why.remedy);
}

static bool spares_captures(const struct capture_merge *merge, const struct options *options)
{
	struct file_use *uses = calloc(merge->list.count + 1, sizeof(*uses));
	size_t count = 0;
	bool good;

	if (!uses) {
		report(OUT_OF_MEMORY);
		return false;
	}
	for (size_t i = 0; i < merge->list.count; i++) {
		if (!merge->sources[i].is_skipped)
			uses[count++] =
				(struct file_use){"the capture", merge->list.files[i].path, false};
	}
	good = outputs_are_distinct(options, uses, count);
	free(uses);
	return good;
}

bool capture_merge_open(struct capture_merge *merge, const struct options *options)
{
	struct skipped skipped = {0};

	*merge = (struct capture_merge){0};
	if (!file_list_make(&merge->list, options->operands, options->operand_count))
		return false;
	merge->interfaces = calloc(1, sizeof(*merge->interfaces));
	merge->sources = calloc(merge->list.count + 1, sizeof(*merge->sources));
	merge->heap = calloc(merge->list.count + 1, sizeof(void *));
	if (!merge->interfaces || !merge->sources || !merge->heap) {
		report(OUT_OF_MEMORY);
		return false;
	}
	for (size_t i = 0; i < merge->list.count; i++) {
		if (!survey(merge, &merge->list.files[i], &skipped))
			return false;
	}
	report_skipped(&skipped);
	if (merge->heap_count == 0) {
		report("%s: found no capture to read; give pcap or pcapng files, or their folder",
		       options->operands[0]);
		return false;
	}
	for (size_t i = merge->heap_count / 2; i-- > 0;)
		sift_down(merge, i);
	return spares_captures(merge, options);
}

void capture_merge_close(struct capture_merge *merge)
{
	for (size_t i = 0; merge->sources && i < merge->list.count; i++)
		close_source(merge, &merge->sources[i]);
	free(merge->heap);
	free(merge->sources);
	free(merge->interfaces);
	file_list_free(&merge->list);
}

static void end_first(struct capture_merge *merge, bool failed)
{
	struct merge_source *source = merge->heap[0];

	merge->failed |= failed;
	if (!source->timeline) {
		/* With no room for it, all that follows would be out of order. */
		merge->heap_count = 0;
		return;
	}
	if (failed && !stop_requested())
		capture_reader_report_failure(&source->timeline->reader);
	merge->ended_bytes += source->file->size;
	close_source(merge, source);
	merge->heap[0] = merge->heap[--merge->heap_count];
}

/* Moves the earliest source on to its next packet, or its first. */
static inline void advance_first(struct capture_merge *merge)
{
	struct merge_source *source = merge->heap[0];
	int result = source->timeline || open_source(merge, source) == CAPTURE_OPENED
	                     ? advance(source)
	                     : -1;

	source->has_packet = result > 0;
	if (result <= 0)
		end_first(merge, result < 0);
	if (merge->heap_count > 1)
		sift_down(merge, 0);
}

bool capture_merge_next(struct capture_merge *merge, struct merged_packet *next)
{
	const struct timeline *timeline;
	const struct clock_step *step; /* a copy would stall on the stores that have just made it */
	struct clock_step merged;

	while (merge->heap_count > 0 && (merge->first_was_given || !merge->heap[0]->has_packet)) {
		merge->first_was_given = false;
		advance_first(merge);
	}
	if (merge->heap_count == 0)
		return false;
	timeline = merge->heap[0]->timeline;
	step = &timeline->step;
	*next = (struct merged_packet){&timeline->packet, timeline->reader.name,
	                               capture_packet_time(&timeline->packet), step->clock_time};
	/* A gap in one file is no step if another fills it, and one between files is. */
	if (step->kind != STEP_STRAY && !timeline->packet.is_untimed) {
		merged =
			capture_clock_take(&merge->clock, next->time, CLOCK_NO_NEXT, CLOCK_NO_NEXT);
		step = &merged;
	}
	if (step->kind != STEP_NONE)
		clock_warnings_add(&merge->warnings,
		                   (struct clock_warning){next->file, timeline->number, *step});
	merge->first_was_given = true;
	merge->packets++;
	return true;
}

int capture_merge_percent(const struct capture_merge *merge)
{
	uint64_t bytes = merge->ended_bytes;

	if (merge->has_pipe)
		return -1;
	for (size_t i = 0; i < merge->heap_count; i++) {
		if (merge->heap[i]->timeline)
			bytes += merge->heap[i]->timeline->reader.offset;
	}
	return bytes < merge->total_bytes ? (int)(100 * bytes / merge->total_bytes) : 100;
}
