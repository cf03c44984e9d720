/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A reservoir sample of IP packets, for talkers whose keys are chosen only when somebody asks. Each
 * packet is as likely to be in it as any other, so a prefix's count does not depend on how its
 * traffic is spread over its hosts. All zero is empty. It has no lock of its own.
 */
#ifndef ENGINE_TALKER_SAMPLE_H
#define ENGINE_TALKER_SAMPLE_H

#include "engine/batch.h"

#define TALKER_SAMPLE_SIZE 32768U

struct sampled_packet {
	struct prefix
		ends[2]; /* the source and the destination; in a ranking, the key and the peer */
	uint16_t sport;
	bool has_ports;
	uint32_t bytes;
};

struct talker_sample {
	uint64_t seen;
	uint64_t skip; /* the packets that go by before the next is taken */
	struct sampled_packet packets[TALKER_SAMPLE_SIZE];
};

static inline void talker_sample_clear(struct talker_sample *self)
{
	self->seen = self->skip = 0;
}

/* Without `seed`, a sender cannot tell which packets are taken. */
void talker_sample_take(struct talker_sample *self, const struct classification *work,
                        uint64_t portless, uint64_t seed);
/* It shuffles `other`. */
void talker_sample_merge(struct talker_sample *self, struct talker_sample *other);
/* Fills in up to `room` talkers and their count. It uses the sample up. */
void talker_sample_rank(struct talker_sample *self, struct cuckooflow_ranking *ranking,
                        size_t room);

#endif
