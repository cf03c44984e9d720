/* SPDX-License-Identifier: BSD-3-Clause */
#include "merge.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/output_file.h"
#include "base/stop_signal.h"
#include "walk.h"

#define DESCRIPTORS_MAX 16U /* further files are opened anew for each block */
#define OVERLAP_MAX 16384U /* each takes a buffer */
#define BURST_BYTES (512U << 10) /* unless one packet is longer */
#define LAST_SECOND 253402300799U /* of the year 9999 */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* An open file's packets in their own order. It takes those ahead to tell a stray. */
struct playback {
	struct capture_reader reader;
	struct capture_clock clock;
	struct capture_packet packets[1 + CLOCK_LOOKAHEAD_MAX]; /* the present one first */
	unsigned ahead;
	uint8_t *copies[1 + CLOCK_LOOKAHEAD_MAX]; /* of those that the reader is past, in turn */
};

/* A file. Its `number` is its place among those that were given. */
struct source {
	dev_t device;
	ino_t inode;
	uint64_t size;
	size_t number;
	bool is_named; /* not just found in a folder */
	bool is_stream; /* it can be read only once */

	struct playback *playback; /* NULL unless it is open */
	bool has_packet; /* that is yet to be given */
	uint64_t start;
	uint64_t time; /* of its present packet, in microseconds */
	/* The step's clock_time and the nanoseconds beyond it are its place in the heap. */
	struct clock_step step;
	uint32_t nanoseconds;
	char path[]; /* "-" is stdin */
};

/* The first look at the files. */
struct survey {
	struct capture_merge *merge;
	const struct options *options;
	bool has_warned; /* of a file that was given twice */
	size_t skipped; /* files that are no captures */
	const char *first_skipped;
	struct read_failure why_skipped;
};

/* Of packets of the same time, those of the file that started first go first. */
static bool is_earlier(const struct source *a, const struct source *b)
{
	if (a->step.clock_time != b->step.clock_time)
		return a->step.clock_time < b->step.clock_time;
	if (a->nanoseconds != b->nanoseconds)
		return a->nanoseconds < b->nanoseconds;
	return a->start != b->start ? a->start < b->start : a->number < b->number;
}

static void sift_down(struct capture_merge *merge, size_t at)
{
	struct source **heap = merge->heap;
	struct source *moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
		child += child + 1 < merge->heap_count && is_earlier(heap[child + 1], heap[child]);
		if (!is_earlier(heap[child], moved))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void close_source(struct capture_merge *merge, struct source *source)
{
	if (!source->playback)
		return;
	capture_reader_close(&source->playback->reader);
	for (size_t i = 0; i < ARRAY_SIZE(source->playback->copies); i++)
		free(source->playback->copies[i]);
	free(source->playback);
	source->playback = NULL;
	merge->open_count--;
}

/* Leaves no playback, and reports why, if there is no room for one. */
static enum capture_opening open_source(struct capture_merge *merge, struct source *source)
{
	enum capture_opening opening;

	if (merge->open_count == OVERLAP_MAX)
		report("%s: more than 16,384 captures overlap in time; replay fewer at once, or "
		       "join some with mergecap",
		       source->path);
	else if (!(source->playback = calloc(1, sizeof(*source->playback))))
		report(OUT_OF_MEMORY);
	if (!source->playback)
		return CAPTURE_UNUSABLE;
	opening = capture_reader_open(&source->playback->reader, source->path, &merge->interfaces);
	if (++merge->open_count > DESCRIPTORS_MAX && !source->is_stream)
		capture_reader_let_go(&source->playback->reader);
	return opening;
}

static uint64_t time_of(const struct capture_packet *packet)
{
	return MIN(packet->seconds, LAST_SECOND) * MICROS_PER_SECOND +
	       packet->nanoseconds / NANOS_PER_MICRO;
}

/* Gives the packet that was read last bytes of its own, and reads another. */
static bool read_ahead(struct playback *playback)
{
	struct capture_packet *last = &playback->packets[playback->ahead];
	uint8_t **kept = &playback->copies[playback->reader.packets % ARRAY_SIZE(playback->copies)];
	uint8_t *copy = malloc((size_t)last->frame.size + 1);

	if (!copy) {
		playback->reader.failure = READ_OUT_OF_MEMORY;
		return false;
	}
	last->frame.data = memcpy(copy, last->frame.data, last->frame.size);
	free(*kept);
	*kept = copy;
	if (capture_reader_next(&playback->reader, last + 1) <= 0)
		return false;
	playback->ahead++;
	return true;
}

static uint64_t time_ahead(const struct playback *playback, unsigned place)
{
	return place <= playback->ahead && !playback->packets[place].is_untimed
	               ? time_of(&playback->packets[place])
	               : CLOCK_NO_NEXT;
}

/* Moves to the file's next packet. Returns as capture_reader_next(). */
static inline __attribute__((always_inline)) int advance(struct source *source)
{
	struct playback *playback = source->playback;
	struct capture_packet *packet = playback->packets;
	int result = 1;

	if (playback->ahead > 0)
		memmove(packet, packet + 1, playback->ahead-- * sizeof(*packet));
	else
		result = capture_reader_next(&playback->reader, packet);
	if (result <= 0)
		return result;
	source->time = time_of(packet);
	source->nanoseconds = packet->nanoseconds % NANOS_PER_MICRO;
	if (packet->is_untimed) {
		source->step = (struct clock_step){.clock_time = playback->clock.previous};
		return result;
	}
	while (playback->ahead < capture_clock_lookahead(&playback->clock, source->time) &&
	       read_ahead(playback))
		continue;
	source->step = capture_clock_take(&playback->clock, source->time, time_ahead(playback, 1),
	                                  time_ahead(playback, 2));
	return result;
}

/* Puts a capture on the heap, which has room for it. Returns whether the run can go on. */
static bool survey_source(struct survey *survey, struct source *source)
{
	struct capture_merge *merge = survey->merge;
	const enum capture_opening opening = open_source(merge, source);
	/* An empty file among others may just have been rotated in. */
	const bool is_needed = source->is_named &&
	                       (opening != CAPTURE_EMPTY || survey->options->operand_count == 1);
	const bool is_skipped =
		!is_needed && (opening == CAPTURE_EMPTY || opening == CAPTURE_FOREIGN);

	if (!source->playback)
		return false;
	if (opening == CAPTURE_OPENED) {
		source->number = merge->heap_count;
		merge->heap[merge->heap_count++] = source;
		merge->total_bytes += source->size;
		merge->has_pipe |= source->is_stream && source->size == 0;
		if (!source->is_stream)
			advance(source); /* a failure is met again when its turn comes */
		source->start = source->step.clock_time;
	} else if (!is_skipped) {
		capture_reader_report_refusal(&source->playback->reader);
		merge->failed = true;
	} else if (survey->skipped++ == 0) {
		survey->first_skipped = source->path;
		survey->why_skipped = source->playback->reader.failure;
	}
	if (opening != CAPTURE_OPENED || !source->is_stream)
		close_source(merge, source);
	if (opening != CAPTURE_OPENED && is_needed)
		return false;
	return is_skipped ||
	       outputs_are_distinct(survey->options,
	                            &(struct file_use){"the capture", source->path}, 1);
}

static int by_identity(const void *first, const void *second)
{
	const struct source *a = first;
	const struct source *b = second;

	return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->inode, b->inode);
}

static bool survey_file(void *context, const char *path, const struct stat *status, bool is_named)
{
	struct survey *survey = context;
	struct capture_merge *merge = survey->merge;
	struct source **heap = reallocarray(merge->heap, merge->heap_count + 1, sizeof(void *));
	struct source *source = malloc(sizeof(*source) + strlen(path) + 1);
	struct source **known = NULL;

	merge->heap = heap ? heap : merge->heap;
	if (heap && source) {
		*source = (struct source){status->st_dev, status->st_ino, (uint64_t)status->st_size,
		                          .is_named = is_named,
		                          is_standard_stream(path) || !S_ISREG(status->st_mode)};
		memcpy(source->path, path, strlen(path) + 1);
		known = tsearch(source, &merge->sources, by_identity);
	}
	if (known && *known == source)
		return survey_source(survey, source);
	free(source);
	if (!known) {
		report(OUT_OF_MEMORY);
		return false;
	}
	/* Links such as "latest" are common in folders, so only a named file gets a warning. */
	if ((is_named || (*known)->is_named) && !survey->has_warned) {
		report("%s: warning: this is the same file as %s; each file is read once", path,
		       (*known)->path);
		survey->has_warned = true;
	}
	return true;
}

bool capture_merge_open(struct capture_merge *merge, const struct options *options)
{
	struct survey survey = {merge, options};
	char count[COUNT_TEXT_SIZE];

	*merge = (struct capture_merge){0};
	for (size_t i = 0; i < options->operand_count; i++) {
		if (!walk_captures(options->operands[i], survey_file, &survey))
			return false;
	}
	if (survey.skipped > 0)
		report("warning: skipping %s file%s with no capture in %s %s (%s); %s",
		       format_count(count, survey.skipped), plural(survey.skipped),
		       survey.skipped == 1 ? "it:" : "them, such as", survey.first_skipped,
		       survey.why_skipped.cause, survey.why_skipped.remedy);
	if (merge->heap_count == 0)
		report("%s: found no capture to read; give pcap or pcapng files, or their folder",
		       options->operands[0]);
	for (size_t i = merge->heap_count / 2; i-- > 0;)
		sift_down(merge, i);
	return merge->heap_count > 0;
}

static void end_all(struct capture_merge *merge)
{
	while (merge->heap_count > 0)
		close_source(merge, merge->heap[--merge->heap_count]);
}

void capture_merge_close(struct capture_merge *merge)
{
	end_all(merge);
	free(merge->burst.bytes);
	free(merge->heap);
	tdestroy(merge->sources, free);
}

static void end_first(struct capture_merge *merge, bool failed)
{
	struct source *source = merge->heap[0];

	merge->failed |= failed;
	if (!source->playback) {
		/* With no room for it, all that follows would be out of order. */
		end_all(merge);
		return;
	}
	if (failed && !stop_requested())
		capture_reader_report_failure(&source->playback->reader);
	merge->ended_bytes += source->size;
	close_source(merge, source);
	merge->heap[0] = merge->heap[--merge->heap_count];
}

/* The source with the next packet, or NULL at the end. */
static struct source *earliest(struct capture_merge *merge)
{
	while (merge->heap_count > 0 && !merge->heap[0]->has_packet) {
		struct source *source = merge->heap[0];
		int result = source->playback || open_source(merge, source) == CAPTURE_OPENED
		                     ? advance(source)
		                     : -1;

		source->has_packet = result > 0;
		if (result <= 0)
			end_first(merge, result < 0);
		if (merge->heap_count > 1)
			sift_down(merge, 0);
	}
	return merge->heap_count > 0 ? merge->heap[0] : NULL;
}

/* A gap in one file is no step if another fills it, and one between files is. */
static void note_step(struct capture_merge *merge, const struct source *source)
{
	const struct playback *playback = source->playback;
	const struct clock_step step =
		source->step.kind == STEP_STRAY || playback->packets->is_untimed
			? source->step
			: capture_clock_take(&merge->clock, source->time, CLOCK_NO_NEXT,
	                                     CLOCK_NO_NEXT);

	if (step.kind != STEP_NONE)
		clock_step_warn(&merge->clock_steps, playback->reader.name,
		                playback->reader.packets - playback->ahead, step);
}

/* Returns false when out of memory. */
static bool start_burst(struct capture_merge *merge, const struct playback *playback)
{
	const struct capture_packet *first = playback->packets;
	struct capture_interface *list = merge->interfaces.list;
	struct capture_interface *interface = &list[first->interface - list];
	struct capture_burst *burst = &merge->burst;
	char type[LINK_TYPE_TEXT_SIZE];

	if (!interface->is_supported && !interface->has_warned)
		report("%s: warning: link type %s of interface %u is not supported; its packets "
		       "count as non-IP, and take --non-ip-action",
		       playback->reader.name, format_link_type(type, interface->link_type),
		       interface->number);
	interface->has_warned = true;
	burst->interface = interface;
	if (burst->capacity <= first->frame.size) {
		free(burst->bytes);
		burst->capacity = (size_t)first->frame.size + BURST_BYTES;
		burst->bytes = malloc(burst->capacity);
	}
	if (!burst->bytes)
		report(OUT_OF_MEMORY);
	return burst->bytes != NULL;
}

int capture_merge_read(struct capture_merge *merge)
{
	/* An Ethernet header with the type that IEEE 802 keeps for local experiments. */
	static const uint8_t non_ip[] = {[12] = 0x88, 0xb5};
	struct capture_burst *burst = &merge->burst;
	size_t used = 0;

	burst->count = 0;
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; burst->count = ++i) {
		struct source *source = stop_requested() ? NULL : earliest(merge);
		const struct capture_packet *packet;
		struct cuckooflow_frame frame;

		if (!source)
			return stop_requested() ? -1 : 0;
		packet = source->playback->packets;
		if (i == 0 && !start_burst(merge, source->playback))
			return -1;
		if (packet->interface != burst->interface ||
		    packet->frame.size > burst->capacity - used)
			break;
		note_step(merge, source);
		frame = (struct cuckooflow_frame){
			memcpy(burst->bytes + used, packet->frame.data, packet->frame.size),
			packet->frame.size, packet->frame.wire_size};
		used += frame.size;
		burst->packets[i] = *packet;
		burst->packets[i].frame.data = frame.data;
		burst->frames[i] =
			burst->interface->is_supported
				? frame
				: (struct cuckooflow_frame){non_ip, sizeof(non_ip), sizeof(non_ip)};
		burst->times[i] = source->time;
		burst->clock_times[i] = source->step.clock_time;
		source->has_packet = false;
		merge->packets++;
	}
	return 1;
}

int capture_merge_percent(const struct capture_merge *merge)
{
	uint64_t bytes = merge->ended_bytes;

	if (merge->has_pipe)
		return -1;
	for (size_t i = 0; i < merge->heap_count; i++) {
		if (merge->heap[i]->playback)
			bytes += merge->heap[i]->playback->reader.offset;
	}
	return bytes < merge->total_bytes ? (int)(100 * bytes / merge->total_bytes) : 100;
}
