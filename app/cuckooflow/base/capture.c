/* SPDX-License-Identifier: BSD-3-Clause */
#include "capture.h"

#include <errno.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include "text/compression.h"
#include "text/text.h"

#define MAGIC_SIZE 4
#define LAST_SECOND 253402300799U /* of the year 9999 */
#define RAW_IP_IN_FILES "101" /* libpcap compares it with DLT_RAW, which is another number */

/* editcap and tshark write no pcap from a mixed file, even of packets that are all of one type. */
#define SPLIT_BY_LINK_TYPE \
	"capinfos -I \"$f\" | grep -oP 'Encapsulation.*\\(\\K\\d+ - [^)]+' | sort -u | " \
	"while read n _ t; do tshark -r \"$f\" -Y frame.encap_type==$n -w - | " \
	"editcap -F nsecpcap -T $t - \"$f.$t.pcap\"; done"

/* Whether another command would find the same bytes there. */
static bool has_path(const struct capture *capture, FILE *file)
{
	const char *path = capture->path;
	struct stat status;

	return file != stdin && strcmp(path, "/dev/stdin") != 0 && !strstr(path, "/self/fd/") &&
	       !strstr(path, "/dev/fd/") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void report_compression(const struct capture *capture, FILE *file,
                               const struct compression *compression)
{
	char path[SHELL_PATH_SIZE];

	format_for_shell(path, capture->path);
	if (has_path(capture, file))
		report("%s: the capture is compressed; unpack it with: %s%s >%s.pcap",
		       capture->path, compression->unpack_file, path, path);
	else
		report("%s: the capture is compressed; pipe it through: %s", capture->path,
		       compression->unpack_pipe);
}

/* Looks at the first bytes and puts them back, since the file may be a pipe. */
static bool inspect_start(struct capture *capture, FILE *file)
{
	unsigned char magic[MAGIC_SIZE] = {0};
	size_t size = fread(magic, 1, sizeof(magic), file);
	const struct compression *compression = compression_of(magic, size);

	if (size == 0) {
		report("%s: %s; give a pcap or pcapng file", capture->path,
		       ferror(file) ? strerror(errno) : "the file is empty");
		return false;
	}
	if (compression) {
		report_compression(capture, file, compression);
		return false;
	}
	/* Keep the file's own precision, so that --write changes nothing. */
	capture->in_nanoseconds = memcmp(magic, "\xd4\xc3\xb2\xa1", MAGIC_SIZE) != 0 &&
	                          memcmp(magic, "\xa1\xb2\xc3\xd4", MAGIC_SIZE) != 0;
	while (size > 0)
		ungetc(magic[--size], file);
	return true;
}

static bool find_link_type(struct capture *capture)
{
	int number = pcap_datalink(capture->pcap);
	const char *name = pcap_datalink_val_to_name(number);

	if (cuckooflow_link_of(number, &capture->link))
		return true;
	report("%s: link type %s (%s) is not supported; capture on an interface that gives "
	       "Ethernet, Linux cooked (tcpdump -i any), raw IP or loopback",
	       capture->path, name ? name : "unknown",
	       pcap_datalink_val_to_description_or_dlt(number));
	return false;
}

bool capture_open(struct capture *capture, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	FILE *file = is_stdin ? stdin : fopen(path, "re");
	char error[PCAP_ERRBUF_SIZE];

	*capture = (struct capture){.path = is_stdin ? "stdin" : path};
	if (!file) {
		report("%s: cannot open the capture: %s; check the path and its permissions", path,
		       strerror(errno));
		return false;
	}
	__fsetlocking(file, FSETLOCKING_BYCALLER);
	if (inspect_start(capture, file)) {
		capture->pcap = pcap_fopen_offline_with_tstamp_precision(
			file,
			capture->in_nanoseconds ? PCAP_TSTAMP_PRECISION_NANO
						: PCAP_TSTAMP_PRECISION_MICRO,
			error);
		if (!capture->pcap)
			report("%s: %s; give a whole pcap or pcapng file (editcap converts others)",
			       capture->path, error);
	}
	if (!capture->pcap)
		fclose(file);
	else if (!find_link_type(capture))
		capture_close(capture);
	return capture->pcap != NULL;
}

void capture_close(struct capture *capture)
{
	if (capture->pcap)
		pcap_close(capture->pcap);
	capture->pcap = NULL;
}

int capture_next(struct capture *capture, struct pcap_pkthdr **header, const uint8_t **data)
{
	int result = pcap_next_ex(capture->pcap, header, data);

	capture->packets += result == 1;
	return result == 1 ? 1 : result == PCAP_ERROR_BREAK ? 0 : -1;
}

static void report_partial(const struct capture *capture, const char *cause, const char *remedy)
{
	char count[COUNT_TEXT_SIZE];

	report("%s: only the first %s packet%s could be read (%s); %s", capture->path,
	       format_count(count, capture->packets), plural(capture->packets), cause, remedy);
}

static void report_snap_lengths(const struct capture *capture)
{
	char remedy[2 * SHELL_PATH_SIZE + 64] = "pipe it through: editcap -F nsecpcap - -";
	char path[SHELL_PATH_SIZE];

	format_for_shell(path, capture->path);
	if (has_path(capture, pcap_file(capture->pcap)))
		snprintf(remedy, sizeof(remedy), "convert it with: editcap -F nsecpcap %s %s.pcap",
		         path, path);
	report_partial(capture, "its interfaces differ in snap length", remedy);
}

static void report_link_types(const struct capture *capture, const char *error)
{
	bool all_raw = pcap_datalink(capture->pcap) == DLT_RAW &&
	               strstr(error, "type " RAW_IP_IN_FILES " ");
	bool is_saved = has_path(capture, pcap_file(capture->pcap));
	char remedy[SHELL_PATH_SIZE + sizeof(SPLIT_BY_LINK_TYPE) + 128];
	char path[SHELL_PATH_SIZE];

	snprintf(remedy, sizeof(remedy), "%smake a pcap of each link type with: f=%s; %s",
	         is_saved ? "" : "save it as saved.pcapng, and ",
	         format_for_shell(path, is_saved ? capture->path : "saved.pcapng"),
	         SPLIT_BY_LINK_TYPE);
	report_partial(capture,
	               all_raw ? "libpcap reads only one interface of raw IP"
	                       : "its interfaces differ in link type",
	               remedy);
}

void capture_report_failure(const struct capture *capture)
{
	const char *error = pcap_geterr(capture->pcap);

	if (strstr(error, "truncated"))
		report_partial(capture, error,
		               "the file is cut short; copy it again, or let its writer finish");
	else if (strstr(error, "different from the snapshot length"))
		report_snap_lengths(capture);
	else if (strstr(error, "different from the type"))
		report_link_types(capture, error);
	else
		report_partial(capture, error,
		               "the file is damaged there; copy it again, or try pcapfix");
}

uint64_t capture_time(const struct capture *capture, const struct pcap_pkthdr *header)
{
	/* libpcap reads pcap's unsigned seconds as signed, which goes wrong from 2038. */
	uint64_t seconds =
		header->ts.tv_sec < 0 ? (uint32_t)header->ts.tv_sec : (uint64_t)header->ts.tv_sec;
	uint32_t fraction = (uint32_t)header->ts.tv_usec;

	if (seconds > LAST_SECOND)
		seconds = LAST_SECOND;
	return seconds * MICROS_PER_SECOND + (capture->in_nanoseconds ? fraction / 1000 : fraction);
}
