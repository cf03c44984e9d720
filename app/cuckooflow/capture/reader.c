/* SPDX-License-Identifier: BSD-3-Clause */
#include "reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/stop_signal.h"

static ssize_t read_by_path(const struct capture_reader *reader, void *buffer, size_t size)
{
	int descriptor = open(reader->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t count = -1;
	struct stat status;

	if (descriptor < 0)
		return -1;
	if (fstat(descriptor, &status) == 0 && is_same_file(&status, &reader->status))
		count = pread(descriptor, buffer, size, (off_t)reader->offset);
	else
		errno = ESTALE;
	close(descriptor);
	return count;
}

static ssize_t read_file(void *context, void *buffer, size_t size)
{
	struct capture_reader *reader = context;
	ssize_t count;

	/* A signal that came before the read would not break it off. */
	if (!S_ISREG(reader->status.st_mode) && stop_requested()) {
		errno = EINTR;
		return -1;
	}
	count = reader->descriptor < 0 ? read_by_path(reader, buffer, size)
	                               : read(reader->descriptor, buffer, size);
	if (count > 0)
		reader->offset += (size_t)count;
	return count;
}

enum capture_opening capture_reader_open(struct capture_reader *reader, const char *path,
                                         struct capture_interfaces *interfaces)
{
	const bool is_stdin = is_standard_stream(path);
	enum capture_opening opening;

	*reader = (struct capture_reader){is_stdin ? "stdin" : path, .all_interfaces = interfaces};
	reader->descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                              : open(path, O_RDONLY | O_CLOEXEC);
	if (reader->descriptor < 0 || fstat(reader->descriptor, &reader->status) != 0) {
		reader->failure.remedy = "check the path and its permissions";
		snprintf(reader->failure.cause, sizeof(reader->failure.cause),
		         "cannot open the capture: %s", strerror(errno));
		return CAPTURE_UNUSABLE;
	}
	reader->input = input_create((struct byte_source){read_file, reader});
	if (!reader->input) {
		reader->failure = READ_OUT_OF_MEMORY;
		return CAPTURE_UNUSABLE;
	}
	opening = capture_parse_start(reader);
	if (opening == CAPTURE_OPENED || !reader->input->failure.remedy)
		return opening;
	reader->failure = reader->input->failure;
	return reader->input->decompressor ? CAPTURE_OPENED : CAPTURE_UNUSABLE;
}

void capture_reader_let_go(struct capture_reader *reader)
{
	if (reader->descriptor >= 0)
		close(reader->descriptor);
	reader->descriptor = -1;
}

void capture_reader_close(struct capture_reader *reader)
{
	capture_reader_let_go(reader);
	input_free(reader->input);
	free(reader->interfaces);
}

void capture_reader_report_refusal(const struct capture_reader *reader)
{
	report("%s: %s; %s", reader->name, reader->failure.cause, reader->failure.remedy);
}

void capture_reader_report_failure(const struct capture_reader *reader)
{
	char count[COUNT_TEXT_SIZE];

	report("%s: only the first %s packet%s could be read (%s); %s", reader->name,
	       format_count(count, reader->packets), plural(reader->packets), reader->failure.cause,
	       reader->failure.remedy);
}
