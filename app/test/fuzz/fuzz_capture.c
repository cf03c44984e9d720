/* SPDX-License-Identifier: BSD-3-Clause */
/* Captures, as replay reads them. The input is a file, which may be compressed. */
#include "capture/merge.h"
#include "capture/pcapng_writer.h"
#include "support.h"

#define PACKETS_MAX 10000U /* a few compressed bytes can hold millions */

/* The sum of all that must survive being written. */
static uint64_t digest(uint64_t sum, const struct capture_packet *packet)
{
	for (uint32_t i = 0; i < packet->frame.size; i++)
		sum = sum * 31 + packet->frame.data[i];
	return sum * 31 + packet->frame.wire_size + (uint16_t)packet->interface->link_type +
	       packet->seconds * NANOS_PER_SECOND + packet->nanoseconds;
}

static uint64_t copy_packets(struct capture_merge *merge, FILE *copy)
{
	const struct capture_burst *burst = &merge->burst;
	struct pcapng_writer writer;
	uint64_t sum = 0;
	int result;

	pcapng_writer_start(&writer, copy, &merge->interfaces);
	do {
		result = capture_merge_read(merge);
		for (unsigned i = 0; i < burst->count; i++) {
			require(burst->packets[i].interface == burst->interface);
			require(burst->packets[i].frame.size <= burst->interface->snap_length);
			require(burst->clock_times[i] <= burst->times[i] ||
			        burst->packets[i].is_untimed);
			pcapng_writer_write(&writer, &burst->packets[i], i % 2 ? "odd" : NULL);
			sum = digest(sum, &burst->packets[i]);
		}
	} while (result > 0 && merge->packets < PACKETS_MAX);
	require(!merge->failed || has_reported());
	clock_steps_conclude(merge->clock_steps);
	return sum;
}

static uint64_t read_back(const char *path)
{
	static struct capture_interfaces interfaces;
	struct capture_reader reader;
	struct capture_packet packet;
	uint64_t sum = 0;
	int result;

	interfaces.count = 0;
	require(capture_reader_open(&reader, path, &interfaces) == CAPTURE_OPENED);
	while ((result = capture_reader_next(&reader, &packet)) > 0)
		sum = digest(sum, &packet);
	require(result == 0);
	capture_reader_close(&reader);
	return sum;
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	struct memory_file copy = memory_file_of("", 0);
	const struct options options = {.operands = (const char *[]){file.path},
	                                .operand_count = 1};
	struct capture_merge merge;

	if (capture_merge_open(&merge, &options)) {
		uint64_t sum = copy_packets(&merge, copy.stream);

		require(fflush(copy.stream) == 0);
		require(merge.packets == 0 || read_back(copy.path) == sum);
	} else {
		require(has_reported());
	}
	capture_merge_close(&merge);
	fclose(copy.stream);
	fclose(file.stream);
}
