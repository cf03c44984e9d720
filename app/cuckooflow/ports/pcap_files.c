/* SPDX-License-Identifier: BSD-3-Clause */
#include "pcap_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "capture/reader.h"

#define HEADER_TRIES 200U /* of a pipe, whose writer may be midway through the header */
#define HEADER_PAUSE_MICROS 10000U
#define BEYOND_THE_DRIVER \
	"net_pcap reads neither joined captures nor interfaces that differ, nor a second one of " \
	"raw IP; use cuckooflow replay"

/* An input, as we read it ourselves. */
struct inspection {
	struct capture_interfaces interfaces;
	struct capture_reader reader;
	uint32_t longest;
};

static bool add_vdev(struct pcap_files *files, const char *text)
{
	const char *comma = strchr(text, ',');
	struct pcap_vdev *vdev = &files->vdevs[files->count];

	if (!comma || files->count == ARRAY_SIZE(files->vdevs) ||
	    (strncmp(text, "net_pcap", 8) != 0 && strncmp(text, "eth_pcap", 8) != 0))
		return true;
	snprintf(vdev->name, sizeof(vdev->name), "%.*s", (int)(comma - text), text);
	vdev->arguments = rte_kvargs_parse(comma + 1, NULL);
	files->count++;
	for (unsigned i = 0; vdev->arguments && i < vdev->arguments->count; i++) {
		const struct rte_kvargs_pair *pair = &vdev->arguments->pairs[i];

		if (!pair->value) {
			report("--vdev %s: '%s' is not NAME=VALUE; if it is part of a path, "
			       "use a path with no comma in it",
			       vdev->name, pair->key);
			return false;
		}
		if (strcmp(pair->key, "rx_pcap") == 0 && vdev->input_count < PCAP_QUEUES_MAX)
			vdev->inputs[vdev->input_count++].path = pair->value;
		else if (strcmp(pair->key, "tx_pcap") == 0 && vdev->output_count < PCAP_QUEUES_MAX)
			vdev->outputs[vdev->output_count++] = pair->value;
		else if (strcmp(pair->key, "infinite_rx") == 0)
			vdev->loops = strtol(pair->value, NULL, 10) > 0;
		if (strstr(pair->key, "x_pcap"))
			files->uses[files->use_count++] =
				(struct file_use){pair->key, pair->value, pair->key[0] == 't'};
	}
	vdev->only_writes = !strstr(text, ",rx_") && !strstr(text, ",iface=");
	return true;
}

static bool open_file(struct inspection *inspection, const char *path)
{
	*inspection = (struct inspection){0};
	return capture_reader_open(&inspection->reader, path, &inspection->interfaces) ==
	       CAPTURE_OPENED;
}

/* Opens a copy of what is in the pipe, once there is anything, and leaves it all for net_pcap. */
static bool peek(struct inspection *inspection, int pipe_fd)
{
	char path[32];
	int copy[2] = {-1, -1};
	bool is_open;

	if (pipe(copy) == 0)
		tee(pipe_fd, copy[1], INT_MAX, 0);
	close(copy[1]);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy[0]);
	is_open = open_file(inspection, path);
	close(copy[0]);
	return is_open;
}

static bool open_pipe(struct inspection *inspection, struct pcap_input *input, const char *path)
{
	const int reading =
		is_standard_stream(input->path) ? dup(STDIN_FILENO) : open(path, O_RDONLY);

	if (reading < 0)
		return open_file(inspection, path); /* which says why not */
	for (unsigned tries = 1; !peek(inspection, reading); tries++) {
		if (tries == HEADER_TRIES)
			return false;
		capture_reader_close(&inspection->reader);
		usleep(HEADER_PAUSE_MICROS);
	}
	/* The writer may leave before net_pcap opens it, which would then wait for another. */
	input->pipe = open(path, O_RDWR);
	if (input->pipe < 0)
		input->pipe = dup(reading);
	close(reading);
	return true;
}

/* Reports why, if it cannot. Close the reader either way. */
static bool open_input(struct inspection *inspection, struct pcap_input *input)
{
	const char *path = is_standard_stream(input->path) ? "/dev/stdin" : input->path;
	struct capture_reader *reader = &inspection->reader;
	struct stat status;
	const bool is_open = stat(path, &status) == 0 && S_ISFIFO(status.st_mode)
	                             ? open_pipe(inspection, input, path)
	                             : open_file(inspection, path);

	reader->name = path;
	if (!is_open)
		capture_reader_report_refusal(reader);
	else if (reader->input->decompressor)
		report("%s: the capture is compressed, which net_pcap cannot read; use cuckooflow "
		       "replay, or unpack it",
		       path);
	else if (inspection->interfaces.differ)
		report("%s: " BEYOND_THE_DRIVER, path);
	else
		return true;
	return false;
}

/* Reads on to the end, and reports whatever would stop the driver. */
static bool read_through(struct inspection *inspection)
{
	const struct capture_interfaces *interfaces = &inspection->interfaces;
	struct capture_reader *reader = &inspection->reader;
	struct capture_packet packet;
	int result;

	while ((result = capture_reader_next(reader, &packet)) > 0)
		inspection->longest = RTE_MAX(inspection->longest, packet.frame.size);
	if (reader->is_joined || interfaces->differ ||
	    (interfaces->count > 1 && interfaces->list[0].link == CUCKOOFLOW_LINK_RAW)) {
		report("%s: " BEYOND_THE_DRIVER, reader->name);
		return false;
	}
	if (result < 0)
		capture_reader_report_failure(reader);
	return result == 0;
}

static bool can_loop(struct inspection *inspection, const struct options *options)
{
	if (!read_through(inspection))
		return false;
	if (inspection->reader.packets == 0) {
		report("%s: infinite_rx has no packet to repeat; give another capture",
		       inspection->reader.name);
		return false;
	}
	if (inspection->longest + RTE_PKTMBUF_HEADROOM > options->mbuf_size) {
		report("%s: infinite_rx needs each frame in one mbuf; give --mbuf-size %u",
		       inspection->reader.name, inspection->longest + RTE_PKTMBUF_HEADROOM);
		return false;
	}
	return true;
}

static bool inspect_input(struct pcap_vdev *vdev, struct pcap_input *input,
                          const struct options *options)
{
	struct inspection inspection;
	const bool good = open_input(&inspection, input) &&
	                  (!vdev->loops || input->pipe || can_loop(&inspection, options));

	input->link = inspection.interfaces.list[0].link;
	vdev->looped_packets += inspection.reader.packets;
	capture_reader_close(&inspection.reader);
	return good;
}

bool pcap_files_inspect(struct pcap_files *files, const struct options *options, int count,
                        char *words[])
{
	bool good = true;

	for (int i = 1; good && i < count; i++) {
		if (strncmp(words[i], "--vdev=", 7) == 0)
			good = add_vdev(files, words[i] + 7);
		else if (strcmp(words[i], "--vdev") == 0 && i + 1 < count)
			good = add_vdev(files, words[++i]);
	}
	good = good && outputs_are_distinct(options, files->uses, files->use_count);
	for (struct pcap_vdev *vdev = files->vdevs; vdev < files->vdevs + files->count; vdev++) {
		for (unsigned i = 0; good && i < vdev->input_count; i++)
			good = inspect_input(vdev, &vdev->inputs[i], options);
		for (unsigned i = 0; good && i < vdev->output_count; i++)
			capture_create(vdev->outputs[i]);
	}
	return good;
}

void pcap_files_let_go(const struct pcap_files *files)
{
	for (const struct pcap_vdev *vdev = files->vdevs; vdev < files->vdevs + files->count;
	     vdev++) {
		for (unsigned i = 0; i < vdev->input_count; i++) {
			if (vdev->inputs[i].pipe)
				close(vdev->inputs[i].pipe);
		}
	}
}

void pcap_files_free(struct pcap_files *files)
{
	for (unsigned i = 0; i < files->count; i++)
		rte_kvargs_free(files->vdevs[i].arguments);
}

const struct pcap_vdev *pcap_files_find(const struct pcap_files *files, const char *port_name)
{
	for (unsigned i = 0; i < files->count; i++) {
		if (strcmp(files->vdevs[i].name, port_name) == 0)
			return &files->vdevs[i];
	}
	return NULL;
}

void pcap_vdev_explain_read_errors(const struct pcap_vdev *vdev)
{
	bool explained = false;

	for (unsigned i = 0; i < vdev->input_count; i++) {
		struct pcap_input input = vdev->inputs[i];
		struct inspection inspection;

		if (input.pipe) /* which can be read only once */
			continue;
		explained |= !open_input(&inspection, &input) || !read_through(&inspection);
		capture_reader_close(&inspection.reader);
	}
	if (!explained)
		report("%s could not read its input to the end; cuckooflow replay may, or will say "
		       "why",
		       vdev->name);
}

bool pcap_vdev_verify_outputs(const struct pcap_vdev *vdev, uint16_t port)
{
	struct rte_eth_stats stats = {0};
	int64_t missing;

	rte_eth_stats_get(port, &stats);
	missing = (int64_t)(stats.opackets * PCAP_RECORD_HEADER + stats.obytes);
	for (unsigned i = 0; i < vdev->output_count; i++) {
		struct stat status;

		/* Only a regular file shows afterwards what it took. */
		if (stat(vdev->outputs[i], &status) == 0 && S_ISREG(status.st_mode))
			missing -= status.st_size - PCAP_FILE_HEADER;
		else if (strcmp(vdev->outputs[i], "/dev/full") == 0)
			missing += PCAP_FILE_HEADER;
		else
			return true;
	}
	if (vdev->output_count == 0 || missing <= 0)
		return true;
	report("%s did not get all its packets into %s; free some space, or write elsewhere",
	       vdev->name, vdev->outputs[0]);
	return false;
}
