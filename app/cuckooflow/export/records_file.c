/* SPDX-License-Identifier: BSD-3-Clause */
/* --records: a replay overwrites the file, and a run on ports appends to it. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "line_file.h"

struct records_file {
	struct line_file file;
	struct record_format format;
};

static struct line_file *file_of(struct destination *destination)
{
	return (struct line_file *)destination;
}

static void empty(struct destination *destination)
{
	if (ftruncate(file_of(destination)->fd, 0) != 0)
		destination_fail(destination, errno, 0);
}

static void write_records(struct destination *destination, struct record_batch *batch, bool hurry)
{
	(void)hurry;
	if (record_batch_format(batch, *destination->format))
		line_file_write(file_of(destination), batch->lines, batch->starts, batch->count);
	else
		destination_fail(destination, ENOMEM, batch->count);
}

/* A file gets its header even if no record ever comes. */
static void write_header(struct destination *destination)
{
	line_file_write(file_of(destination), NULL, NULL, 0);
}

static void finish(struct destination *destination)
{
	struct output_file *output = &file_of(destination)->output;

	write_header(destination);
	/* A network file system may keep a failure to itself until now. */
	if (output->stream != stdout && fclose(output->stream) != 0)
		destination_fail(destination, errno, 0);
	output->stream = NULL;
}

static void free_file(struct destination *destination)
{
	output_close(&file_of(destination)->output);
	free(destination);
}

static const char *remedy(int error)
{
	return error == EAGAIN ? "read them faster, or write to a faster disk"
	                       : output_remedy(error, "check the device, or write elsewhere");
}

/* Records go only after their own kind, and never onto the end of a cut line. */
static bool prepare_to_append(struct line_file *file, struct record_format format)
{
	FILE *old = fopen(file->output.path, "re");
	char line[PIPE_BUF];
	bool ours = old && fgets(line, sizeof(line), old) && record_format_starts(format, line);

	if (ours)
		file->preamble = fseek(old, -1, SEEK_END) == 0 && fgetc(old) != '\n' ? "\n" : "";
	else
		report("%s holds something other than records with these columns; "
		       "move it away, or give --records another path",
		       file->output.path);
	if (old)
		fclose(old);
	return ours;
}

struct destination *records_file_open(const struct options *options)
{
	const char *extension = strrchr(options->records, '.');
	struct records_file *self = malloc(sizeof(*self));
	struct line_file *file;
	bool good;

	if (!self) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	self->format = (struct record_format){extension && strcasecmp(extension, ".jsonl") == 0,
	                                      options->bidirectional, options->key_options.zone};
	file = &self->file;
	*file = (struct line_file){{.write = write_records,
	                            .idle = write_header,
	                            .finish = finish,
	                            .free = free_file,
	                            .remedy = remedy,
	                            .format = &self->format},
	                           "records",
	                           record_format_header(self->format)};
	good = line_file_open(file, options->records);
	self->format.is_for_terminal = good && isatty(file->fd);
	if (file->may_be_rotated && options->mode == MODE_REPLAY) {
		file->destination.start = empty;
		file->may_be_rotated = false;
	} else if (file->may_be_rotated && lseek(file->fd, 0, SEEK_END) > 0) {
		good = prepare_to_append(file, self->format);
	}
	if (good)
		return &file->destination;
	free_file(&file->destination);
	return NULL;
}
