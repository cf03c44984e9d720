/* SPDX-License-Identifier: BSD-3-Clause */
#include "merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/output_file.h"
#include "base/stop_signal.h"

#define DESCRIPTORS_MAX 16U /* further files are opened anew for each block */
#define OVERLAP_MAX 16384U /* each takes a buffer */
#define BURST_BYTES (512U << 10) /* unless one packet is longer */
#define LAST_SECOND 253402300799U /* of the year 9999 */

/* An open file's packets in their own order. It takes those ahead to tell a stray. */
struct timeline {
	struct capture_reader reader;
	struct capture_clock clock;
	struct capture_packet packets[1 + CLOCK_LOOKAHEAD_MAX]; /* the present one first */
	unsigned ahead;
	uint8_t *copies[1 + CLOCK_LOOKAHEAD_MAX]; /* of those that the reader is past, in turn */
};

struct merge_source {
	const struct listed_file *file;
	struct timeline *timeline; /* NULL unless it is open */
	bool is_skipped; /* it is no capture */
	bool has_packet; /* that is yet to be given */
	uint64_t start;
	uint64_t time; /* of its present packet, in microseconds */
	/* The step's clock_time and the nanoseconds beyond it are its place in the heap. */
	struct clock_step step;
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
	if (a->step.clock_time != b->step.clock_time)
		return a->step.clock_time < b->step.clock_time;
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
	capture_reader_close(&source->timeline->reader);
	for (size_t i = 0; i < ARRAY_SIZE(source->timeline->copies); i++)
		free(source->timeline->copies[i]);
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

static uint64_t time_of(const struct capture_packet *packet)
{
	return MIN(packet->seconds, LAST_SECOND) * MICROS_PER_SECOND +
	       packet->nanoseconds / NANOS_PER_MICRO;
}

/* Gives the packet that was read last bytes of its own, and reads another. */
static bool read_ahead(struct timeline *timeline)
{
	struct capture_packet *last = &timeline->packets[timeline->ahead];
	uint8_t **kept = &timeline->copies[timeline->reader.packets % ARRAY_SIZE(timeline->copies)];
	uint8_t *copy = malloc((size_t)last->frame.size + 1);

	if (!copy) {
		timeline->reader.failure = READ_OUT_OF_MEMORY;
		return false;
	}
	last->frame.data = memcpy(copy, last->frame.data, last->frame.size);
	free(*kept);
	*kept = copy;
	if (capture_reader_next(&timeline->reader, last + 1) <= 0)
		return false;
	timeline->ahead++;
	return true;
}

static uint64_t time_ahead(const struct timeline *timeline, unsigned place)
{
	return place <= timeline->ahead && !timeline->packets[place].is_untimed
	               ? time_of(&timeline->packets[place])
	               : CLOCK_NO_NEXT;
}

/* Moves to the file's next packet. Returns as capture_reader_next(). */
static inline __attribute__((always_inline)) int advance(struct merge_source *source)
{
	struct timeline *timeline = source->timeline;
	struct capture_packet *packet = timeline->packets;
	int result = 1;

	if (timeline->ahead > 0)
		memmove(packet, packet + 1, timeline->ahead-- * sizeof(*packet));
	else
		result = capture_reader_next(&timeline->reader, packet);
	if (result <= 0)
		return result;
	source->time = time_of(packet);
	source->nanoseconds = packet->nanoseconds % NANOS_PER_MICRO;
	if (packet->is_untimed) {
		source->step = (struct clock_step){.clock_time = timeline->clock.previous};
		return result;
	}
	while (timeline->ahead < capture_clock_lookahead(&timeline->clock, source->time) &&
	       read_ahead(timeline))
		continue;
	source->step = capture_clock_take(&timeline->clock, source->time, time_ahead(timeline, 1),
	                                  time_ahead(timeline, 2));
	return result;
}

/* Puts the file on the heap, if it is a capture. Returns whether the run can go on. */
static bool survey(struct capture_merge *merge, struct merge_source *source,
                   struct skipped *skipped)
{
	const struct listed_file *file = source->file;
	enum capture_opening opening = open_source(merge, source);
	bool good = true;

	if (!source->timeline)
		return false;
	if (opening == CAPTURE_OPENED) {
		merge->heap[merge->heap_count++] = source;
		merge->total_bytes += file->size;
		merge->has_pipe |= file->is_stream && file->size == 0;
		if (file->is_stream)
			return true;
		advance(source); /* a failure is met again when its turn comes */
		source->start = source->step.clock_time;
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
			skipped->why = source->timeline->reader.failure;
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
				(struct file_use){"the capture", merge->sources[i].file->path};
	}
	good = outputs_are_distinct(options, uses, count);
	free(uses);
	return good;
}

bool capture_merge_open(struct capture_merge *merge, const struct options *options)
{
	struct skipped skipped = {0};
	struct merge_source *source;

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
	source = merge->sources;
	for (const struct listed_file *file = merge->list.first; file; file = file->next) {
		source->file = file;
		if (!survey(merge, source++, &skipped))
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
	free(merge->burst.bytes);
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

/* The source with the next packet, or NULL at the end. */
static struct merge_source *earliest(struct capture_merge *merge)
{
	while (merge->heap_count > 0 && !merge->heap[0]->has_packet) {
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
	return merge->heap_count > 0 ? merge->heap[0] : NULL;
}

/* A gap in one file is no step if another fills it, and one between files is. */
static void note_step(struct capture_merge *merge, const struct merge_source *source)
{
	const struct timeline *timeline = source->timeline;
	const struct clock_step step =
		source->step.kind == STEP_STRAY || timeline->packets->is_untimed
			? source->step
			: capture_clock_take(&merge->clock, source->time, CLOCK_NO_NEXT,
	                                     CLOCK_NO_NEXT);

	if (step.kind != STEP_NONE)
		clock_warnings_add(
			&merge->warnings,
			(struct clock_warning){timeline->reader.name,
		                               timeline->reader.packets - timeline->ahead, step});
}

/* Returns false when out of memory. */
static bool start_burst(struct capture_merge *merge, const struct timeline *timeline)
{
	const struct capture_packet *first = timeline->packets;
	struct capture_interface *list = merge->interfaces->list;
	struct capture_interface *interface = &list[first->interface - list];
	struct capture_burst *burst = &merge->burst;
	char type[LINK_TYPE_TEXT_SIZE];

	if (!interface->is_supported && !interface->has_warned)
		report("%s: warning: link type %s of interface %u is not supported; its packets "
		       "count as non-IP, and take --non-ip-action",
		       timeline->reader.name, format_link_type(type, interface->link_type),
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
		struct merge_source *source = stop_requested() ? NULL : earliest(merge);
		const struct capture_packet *packet;
		struct cuckooflow_frame frame;

		if (!source)
			return stop_requested() ? -1 : 0;
		packet = source->timeline->packets;
		if (i == 0 && !start_burst(merge, source->timeline))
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
		if (merge->heap[i]->timeline)
			bytes += merge->heap[i]->timeline->reader.offset;
	}
	return bytes < merge->total_bytes ? (int)(100 * bytes / merge->total_bytes) : 100;
}
