/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A state file, a journal or a standby's stream, as README.md describes them: a header, and
 * blocks of entries that take effect in order. Files outlive releases, so any change needs a new
 * version. All times here are microseconds since 1970.
 */
#ifndef APP_STATE_H
#define APP_STATE_H

#include <limits.h>

#include "packet/decap.h"
#include "packet/key.h"
#include "text/text.h"

#define STATE_VERSION 3U
#define STATE_FIRST_WITH_BLOCKS 3U
#define STATE_HEADER_SIZE_MAX 300U
#define STATE_BLOCK_HEAD_SIZE 24U
#define STATE_ENTRY_SIZE_MAX 581U /* without a mitigation's match */
#define JOURNAL_SUFFIX ".journal"
#define STATE_DRAFT_SUFFIX ".saving"

struct state_header {
	bool bidirectional;
	uint64_t saved_at;
	struct key_options key_options;
	struct decap decap;
	bool lacks_handshakes; /* two-way flows do not say if they were answered or established */
	uint64_t id; /* of a save, and of the journal that goes on from it; 0 in old versions */
	uint64_t folded_id; /* of the journal whose changes that save took in */
};

enum state_kind {
	STATE_FLOW,
	STATE_BAN, /* of `prefix`; of the flow it has only the label */
	STATE_MITIGATION, /* of the flow it has only the action and the label */
};

struct state_entry {
	struct cuckooflow_flow flow; /* but for its ttl */
	uint64_t expires_at; /* 0 without a ttl */
	enum state_kind kind;
	struct cuckooflow_prefix prefix;
	bool is_removal; /* a ban's label may then be NULL, for all of the prefix's */

	/* Of a mitigation. */
	uint32_t id;
	bool challenges;
	const char *match; /* a JSON object, which is borrowed */
	uint16_t match_size;
};

/* Entries on their way out. All zero is an empty one. */
struct state_block {
	uint8_t *entries; /* from malloc() */
	size_t size;
	size_t allocated;
	uint32_t count;
	bool out_of_memory;
	uint64_t time;
};

/* Makes room for so many more bytes, and returns whether it could. */
bool state_block_reserve(struct state_block *block, size_t size);
void state_block_add(struct state_block *block, const struct state_entry *entry);
/* Moves the entries to a block that bears the present time. */
struct state_block state_block_take(struct state_block *block);
/* Frees it, and leaves it empty. */
void state_block_clear(struct state_block *block);

enum state_flaw {
	STATE_SOUND,
	STATE_FOREIGN, /* no state file at all */
	STATE_NEWER,
	STATE_DAMAGED,
};

struct state_codec {
	const uint8_t *at;
	size_t left;
	bool is_writing;
	bool overrun; /* more bytes might mend what was refused */
	/* As the header says. */
	uint32_t version;
	bool bidirectional;
	bool lacks_handshakes;
	struct key_options key_options;
	char label[LABEL_BYTES_MAX + 1]; /* of the latest entry, which borrows it */
};

/* These return the end of what they wrote. */
uint8_t *state_encode_header(uint8_t *at, const struct state_header *header);
uint8_t *state_encode_entry(uint8_t *at, const struct state_entry *entry);
/* `place` is the header's id plus the block's offset, so that no block is valid anywhere else. */
uint8_t *state_encode_block_head(uint8_t *at, const struct state_block *block, uint64_t place);

/* These are safe on any bytes, and refuse an entry that no engine could have held. */
enum state_flaw state_decode_header(struct state_codec *codec, struct state_header *header);
bool state_decode_entry(struct state_codec *codec, struct state_entry *entry);
/* These pass over a block's head, or cut off an old version's trailer, and check all it covers. */
bool state_decode_block_head(struct state_codec *codec, struct state_block *block, uint64_t place);
bool state_decode_trailer(struct state_codec *codec, const uint8_t *file, uint64_t *count);

/* Reads a whole file, or a stream that arrives in pieces. All zero is one that has had no byte. */
struct state_reader {
	enum state_flaw flaw;
	struct state_header header;
	bool is_whole; /* the empty block has been read */
	/* Known only of a whole file. */
	uint64_t count; /* of entries */
	uint64_t written_at; /* the time of its latest block */
	bool is_torn; /* its last block of changes was not written whole, and is left out */

	const uint8_t *bytes;
	size_t size; /* without a torn block */
	size_t taken; /* of those, by the header and by the blocks up to the present one */
	uint64_t offset; /* of `bytes` in a stream */
	struct state_codec codec; /* of the present block */
	uint64_t left_in_block;
	uint8_t *buffer; /* a stream's `bytes`, from malloc() */
	size_t mapped; /* of a file's `bytes` */
};

/* Checks the version and the checksums, and sets `flaw`. Returns a negative errno, or 0. */
int state_reader_open(struct state_reader *reader, const char *path);
/* The same for bytes in memory, which it borrows. */
void state_reader_init(struct state_reader *reader, const uint8_t *bytes, size_t size);
/* A stream's next piece, once state_reader_next() has nothing more. False when out of memory. */
bool state_reader_add(struct state_reader *reader, const uint8_t *bytes, size_t size);
/*
 * False at a flaw, or where the bytes end. No entry comes out before its whole block has been
 * checked. The label and the match are valid until the next call.
 */
bool state_reader_next(struct state_reader *reader, struct state_entry *entry);
/* Leaves it all zero. */
void state_reader_close(struct state_reader *reader);

static inline bool state_reader_has_header(const struct state_reader *reader)
{
	return reader->offset + reader->taken > 0;
}

/*
 * Replaces a file, so that a kill or a power cut leaves the old one or the new. The new file is a
 * draft beside the old until it is whole and on the disk. The draft's name is fixed, so each save
 * reuses what a killed one left behind. Begin with `path` and `header`, and all else zero. One
 * thread at a time may use a writer.
 */
struct state_writer {
	const char *path;
	struct state_header header;
	int error; /* the first negative errno; -EWOULDBLOCK if another process is saving there */
	uint64_t size; /* so far */
	bool is_committed;

	bool is_open;
	int file;
	char target[PATH_MAX]; /* that `path` stands for */
	char draft[PATH_MAX + sizeof(STATE_DRAFT_SUFFIX)];
};

/* These three wait for the disk, and set `error`. After a failure they do nothing. */

/* Leaves the block empty, but with its memory. One that is empty already is not written. */
void state_writer_append(struct state_writer *writer, struct state_block *block);
void state_writer_sync(struct state_writer *writer);
/* Marks the draft as whole, and gives it its name. Further blocks must be synced one by one. */
void state_writer_commit(struct state_writer *writer);
/* Removes the draft, unless it was committed. Leaves it all zero, but for `error`. */
void state_writer_close(struct state_writer *writer);

/*
 * Keeps a second instance off a --state file, since the last to stop would erase the other's flows.
 * `path` may be NULL. Returns false, and reports why, only if another process holds the lock: a
 * path that cannot be written is for the state's own checks to explain.
 */
bool state_lock(const char *path);
void state_unlock(void);

#endif
