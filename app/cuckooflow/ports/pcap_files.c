/* SPDX-License-Identifier: BSD-3-Clause */
#include "pcap_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "capture/reader.h"
#include "text/text.h"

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
	}
	vdev->only_writes = !strstr(text, ",rx_") && !strstr(text, ",iface=");
	return true;
}

/* Reports why, if it cannot. Close the reader either way. */
static bool open_input(struct inspection *inspection, const char *path)
{
	struct capture_reader *reader = &inspection->reader;

	*inspection = (struct inspection){0};
	if (capture_reader_open(reader, path, &inspection->interfaces) != CAPTURE_OPENED)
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
	struct stat status;
	bool good;

	if (strcmp(input->path, "-") == 0 ||
	    (stat(input->path, &status) == 0 && S_ISFIFO(status.st_mode))) {
		report("%s: warning: a pipe's link type cannot be checked, so it is taken for "
		       "Ethernet, not compressed; cuckooflow replay reads any",
		       input->path);
		return true;
	}
	good = open_input(&inspection, input->path) &&
	       (!vdev->loops || can_loop(&inspection, options));
	input->is_regular = true;
	input->link = inspection.interfaces.list[0].link;
	vdev->looped_packets += inspection.reader.packets;
	capture_reader_close(&inspection.reader);
	return good;
}

static bool paths_are_distinct(const struct pcap_files *files, const struct options *options)
{
	struct file_use uses[ARRAY_SIZE(files->vdevs) * 2 * PCAP_QUEUES_MAX];
	size_t count = 0;

	for (const struct pcap_vdev *vdev = files->vdevs; vdev < files->vdevs + files->count;
	     vdev++) {
		for (unsigned i = 0; i < vdev->input_count; i++)
			uses[count++] = (struct file_use){"rx_pcap", vdev->inputs[i].path, false};
		for (unsigned i = 0; i < vdev->output_count; i++)
			uses[count++] = (struct file_use){"tx_pcap", vdev->outputs[i], true};
	}
	return outputs_are_distinct(options, uses, count);
}

bool pcap_files_inspect(struct pcap_files *files, const struct options *options, int count,
                        char *words[])
{
	bool good = true;

	*files = (struct pcap_files){0};
	for (int i = 1; good && i < count; i++) {
		if (strncmp(words[i], "--vdev=", 7) == 0)
			good = add_vdev(files, words[i] + 7);
		else if (strcmp(words[i], "--vdev") == 0 && i + 1 < count)
			good = add_vdev(files, words[++i]);
	}
	good = good && paths_are_distinct(files, options);
	for (struct pcap_vdev *vdev = files->vdevs; vdev < files->vdevs + files->count; vdev++) {
		for (unsigned i = 0; good && i < vdev->input_count; i++)
			good = inspect_input(vdev, &vdev->inputs[i], options);
		for (unsigned i = 0; good && i < vdev->output_count; i++)
			capture_create(vdev->outputs[i]);
	}
	return good;
}

void pcap_files_free(struct pcap_files *files)
{
	for (unsigned i = 0; i < files->count; i++)
		rte_kvargs_free(files->vdevs[i].arguments);
}

const struct pcap_vdev *pcap_files_of_port(const struct pcap_files *files, uint16_t port)
{
	for (unsigned i = 0; i < files->count; i++) {
		uint16_t found;

		if (rte_eth_dev_get_port_by_name(files->vdevs[i].name, &found) == 0 &&
		    found == port)
			return &files->vdevs[i];
	}
	return NULL;
}

void pcap_vdev_explain_read_errors(const struct pcap_vdev *vdev)
{
	bool explained = false;

	for (unsigned i = 0; i < vdev->input_count; i++) {
		struct inspection inspection;

		if (!vdev->inputs[i].is_regular)
			continue;
		explained |= !open_input(&inspection, vdev->inputs[i].path) ||
		             !read_through(&inspection);
		capture_reader_close(&inspection.reader);
	}
	if (!explained)
		report("%s could not read its input to the end; cuckooflow replay may, or will say "
		       "why",
		       vdev->name);
}

static bool outputs_are_whole(const struct pcap_vdev *vdev, const struct rte_eth_stats *stats)
{
	uint64_t size = 0;

	for (unsigned i = 0; i < vdev->output_count; i++) {
		struct stat status;

		/* Only a regular file shows afterwards what it took. */
		if (stat(vdev->outputs[i], &status) != 0 || !S_ISREG(status.st_mode))
			return strcmp(vdev->outputs[i], "/dev/full") != 0;
		size += (uint64_t)status.st_size;
	}
	return size >= vdev->output_count * PCAP_FILE_HEADER +
	                       stats->opackets * PCAP_RECORD_HEADER + stats->obytes;
}

bool pcap_vdev_verify_outputs(const struct pcap_vdev *vdev, const struct rte_eth_stats *stats)
{
	if (vdev->output_count == 0 || outputs_are_whole(vdev, stats))
		return true;
	report("%s did not get all its packets into %s; free some space, or write elsewhere",
	       vdev->name, vdev->outputs[0]);
	return false;
}
