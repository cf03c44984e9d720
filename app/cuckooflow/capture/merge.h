/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Many captures as one, in the order of their packets' times. Each is first looked at for when it
 * starts, and then opened only when that time comes, so only files that overlap are open together.
 */
#ifndef APP_CAPTURE_MERGE_H
#define APP_CAPTURE_MERGE_H

#include "base/options.h"
#include "clock_steps.h"
#include "reader.h"

struct listed_file {
	struct listed_file *next;
	dev_t device;
	ino_t inode;
	uint64_t size;
	bool is_named; /* not just found in a folder */
	bool is_stream; /* it can be read only once */
	char path[]; /* "-" is stdin */
};

/* The files that a list of files and folders comes to, each once. All zero is none. */
struct file_list {
	struct listed_file *first;
	struct listed_file *last;
	size_t count;
	void *tree; /* of tsearch() */
	bool has_warned; /* of a repeat */
};

/* Packets of one interface. They are copies, since a reader keeps only the latest. */
struct capture_burst {
	unsigned count;
	const struct capture_interface *interface; /* NULL until a packet has come */
	struct capture_packet packets[CUCKOOFLOW_BURST_MAX];
	uint8_t *bytes;
	size_t capacity;

	/* The same for the engine. Frames of a link type that it cannot parse appear as non-IP. */
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	uint64_t clock_times[CUCKOOFLOW_BURST_MAX];
};

struct capture_merge {
	struct capture_interfaces *interfaces;
	struct capture_burst burst;
	uint64_t packets; /* given so far */
	bool failed; /* some file could not be read whole, and that has been reported */
	struct clock_warnings warnings;

	struct file_list list;
	struct merge_source *sources; /* one for each file of the list */
	struct merge_source **heap; /* those that have not ended, the earliest first */
	size_t heap_count;
	size_t open_count;
	uint64_t ended_bytes;
	uint64_t total_bytes;
	bool has_pipe; /* whose bytes are not among them */
	struct capture_clock clock;
};

/*
 * Goes through folders by name, with numbers in their order, and follows links. It leaves out what
 * is hidden there, or not a regular file. Reports why, if it fails. Free the list either way.
 */
bool file_list_make(struct file_list *list, const char *const paths[], size_t count);
void file_list_free(struct file_list *list);

/*
 * Takes the options' captures, and checks that no output would overwrite one. Reports why, if it
 * fails. Close it either way.
 */
bool capture_merge_open(struct capture_merge *merge, const struct options *options);
void capture_merge_close(struct capture_merge *merge);

/*
 * Fills the burst. Returns 1 if more may follow, 0 at the end, and -1 on a stop signal or for want
 * of memory. A file that fails is reported, unless a stop signal was the cause, and the others go
 * on.
 */
int capture_merge_read(struct capture_merge *merge);
/* How much has been read, or -1 if a pipe makes that unknown. */
int capture_merge_percent(const struct capture_merge *merge);

#endif
