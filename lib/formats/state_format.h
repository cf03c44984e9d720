/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The bytes of a state file, as docs/state.md describes them: a header, the flows and bans, their
 * number, and a checksum. Files outlive releases, so any change here needs a new version.
 */
#ifndef FORMATS_STATE_FORMAT_H
#define FORMATS_STATE_FORMAT_H

#include "formats/flow_list.h"
#include "packet/decap.h"

#define STATE_VERSION 2U
#define STATE_COUNT_SIZE 8U
#define STATE_FLOW_SIZE_MAX 570U

/* All times here are microseconds since 1970. */
struct state_header {
	bool bidirectional;
	uint64_t saved_at;
	struct key_options key_options;
	struct decap decap;
};

struct saved_flow {
	struct cuckooflow_flow flow; /* but for its ttl */
	uint64_t expires_at; /* 0 without a ttl */
	bool is_ban; /* of this prefix; of the flow it then has only the label */
	struct cuckooflow_prefix prefix;
};

enum state_flaw {
	STATE_SOUND,
	STATE_FOREIGN, /* no state file at all */
	STATE_NEWER,
	STATE_DAMAGED,
};

/* These return the end of what they wrote. */
uint8_t *state_encode_header(uint8_t *at, const struct state_header *header);
uint8_t *state_encode_flow(uint8_t *at, const struct saved_flow *flow);
uint8_t *state_encode_count(uint8_t *at, uint64_t count);

struct state_decoder {
	const uint8_t *at;
	size_t left;
	bool overrun;
	/* As the header says. */
	uint32_t version;
	bool bidirectional;
	struct key_options key_options;
	/* Of the latest flow, which borrows them. */
	char action[UINT8_MAX + 1];
	char label[LABEL_BYTES_MAX + 1];
};

/* These are safe on any bytes, and refuse a flow that no table could have held. */
enum state_flaw state_decode_header(struct state_decoder *decoder, struct state_header *header);
bool state_decode_flow(struct state_decoder *decoder, struct saved_flow *flow);
uint64_t state_decode_count(struct state_decoder *decoder);

#endif
