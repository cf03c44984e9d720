/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The bytes of a state file or a journal, as docs/state.md describes them: a header, and blocks of
 * entries that take effect in order. Files outlive releases, so any change needs a new version.
 */
#ifndef APP_STATE_FORMAT_H
#define APP_STATE_FORMAT_H

#include "packet/decap.h"
#include "packet/key.h"
#include "text/text.h"

#define STATE_VERSION 3U
#define STATE_FIRST_WITH_BLOCKS 3U
#define STATE_HEADER_SIZE_MAX 300U
#define STATE_BLOCK_HEAD_SIZE 24U
#define STATE_FLOW_SIZE_MAX 581U

/* All times here are microseconds since 1970. */
struct state_header {
	bool bidirectional;
	uint64_t saved_at;
	struct key_options key_options;
	struct decap decap;
	bool lacks_handshakes; /* two-way flows do not say if they were answered or established */
	uint64_t id; /* of a save, and of the journal that goes on from it; 0 in old versions */
	uint64_t folded_id; /* of the journal whose changes that save took in */
};

struct saved_flow {
	struct cuckooflow_flow flow; /* but for its ttl */
	uint64_t expires_at; /* 0 without a ttl */
	bool is_ban; /* of this prefix; of the flow it then has only the label */
	struct cuckooflow_prefix prefix;
	bool is_removal; /* a ban's label may then be NULL, for all of the prefix's */
};

/* Entries on their way to a file. All zero is an empty one. */
struct state_block {
	uint8_t *entries; /* from malloc() */
	size_t size;
	size_t allocated;
	uint32_t count;
	bool out_of_memory;
	uint64_t time;
};

void state_block_add(struct state_block *block, const struct saved_flow *entry);
/* Frees it, and leaves it empty. */
void state_block_clear(struct state_block *block);

enum state_flaw {
	STATE_SOUND,
	STATE_FOREIGN, /* no state file at all */
	STATE_NEWER,
	STATE_DAMAGED,
};

/* These return the end of what they wrote. */
uint8_t *state_encode_header(uint8_t *at, const struct state_header *header);
uint8_t *state_encode_flow(uint8_t *at, const struct saved_flow *flow);
/* `place` is the header's id plus the block's offset, so that no block is valid anywhere else. */
uint8_t *state_encode_block_head(uint8_t *at, const struct state_block *block, uint64_t place);

struct state_decoder {
	const uint8_t *at;
	size_t left;
	bool overrun;
	/* As the header says. */
	uint32_t version;
	bool bidirectional;
	bool lacks_handshakes;
	struct key_options key_options;
	/* Of the latest flow, which borrows it. */
	char label[LABEL_BYTES_MAX + 1];
};

/* These are safe on any bytes, and refuse a flow that no table could have held. */
enum state_flaw state_decode_header(struct state_decoder *decoder, struct state_header *header);
bool state_decode_flow(struct state_decoder *decoder, struct saved_flow *flow);
/* These pass over a block's head, or cut off an old version's trailer, and check all it covers. */
bool state_decode_block_head(struct state_decoder *decoder, struct state_block *block,
                             uint64_t place);
bool state_decode_trailer(struct state_decoder *decoder, const uint8_t *file, uint64_t *count);
/* For a head whose entries have not all come. */
bool state_block_head_is_sound(const uint8_t head[STATE_BLOCK_HEAD_SIZE], uint64_t place);

#endif
