/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/talker_sample.h"

#include <math.h>
#include <stdlib.h>

#include "sketch/scramble.h"

#define SIZE TALKER_SAMPLE_SIZE

static size_t count_of(const struct talker_sample *self)
{
	return MIN(self->seen, SIZE);
}

static uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return (unsigned __int128)scramble(*state += GOLDEN_RATIO) * bound >> 64;
}

static void keep(struct sampled_packet *kept, const struct classification *work, unsigned place,
                 uint64_t portless)
{
	const struct flow_key key = burst_packet_key(&work->parsed, place);
	const struct prefix host = {.length = 8 * address_size(key.family), .family = key.family};

	*kept = (struct sampled_packet){
		{host, host}, key.sport, !(portless >> place & 1), work->parsed.bytes[place]};
	address_copy(kept->ends[0].bytes, flow_key_src(&key), key.family);
	address_copy(kept->ends[1].bytes, flow_key_dst(&key), key.family);
}

/* Once it is full, one packet in seen / SIZE takes a random place. Gaps vary, against rhythms. */
void talker_sample_take(struct talker_sample *self, const struct classification *work,
                        uint64_t portless, uint64_t seed)
{
	uint64_t left = classify_ip_packets(work);

	for (; bit_count(left) > self->skip; left &= left - 1) {
		uint64_t random = seed + self->seen;
		size_t at = self->seen;

		self->seen += self->skip + 1;
		for (; self->skip > 0; self->skip--)
			left &= left - 1;
		if (self->seen > SIZE) {
			const uint64_t excess = random_below(&random, 2 * (self->seen - SIZE));

			self->skip = (excess + random_below(&random, SIZE)) / SIZE;
			at = random_below(&random, SIZE);
		}
		keep(&self->packets[at], work, __builtin_ctzll(left), portless);
	}
	self->seen += bit_count(left);
	self->skip -= bit_count(left);
}

/* Moves so many random packets to the end, and returns the first of them. */
static struct sampled_packet *draw(struct talker_sample *self, size_t wanted, uint64_t *random)
{
	size_t count = count_of(self);

	for (; wanted > 0; wanted--) {
		struct sampled_packet *chosen = &self->packets[random_below(random, count--)];
		const struct sampled_packet last = self->packets[count];

		self->packets[count] = *chosen;
		*chosen = last;
	}
	return &self->packets[count];
}

/* Each gets places by its share of the traffic, rounded at random so that a small share counts. */
void talker_sample_merge(struct talker_sample *self, struct talker_sample *other)
{
	const uint64_t seen = self->seen + other->seen;
	const size_t count = MIN(seen, SIZE);
	uint64_t random = scramble(seen);
	struct sampled_packet *room;
	size_t taken;

	if (other->seen == 0)
		return;
	taken = ((unsigned __int128)count * other->seen + random_below(&random, seen)) / seen;
	room = draw(self, count_of(self) + taken - count, &random);
	memcpy(room, draw(other, taken, &random), taken * sizeof(*room));
	self->seen = seen;
}

/* Returns false if it has no such key. A port goes as two bytes, with the source for its peer. */
static bool put_key_first(struct sampled_packet *packet, const struct cuckooflow_ranking *ranking)
{
	const bool by_port = ranking->kind == CUCKOOFLOW_TALKER_SPORT;
	const struct prefix port = {{packet->sport >> 8, packet->sport & UINT8_MAX}};
	struct prefix *key = &packet->ends[0];

	if (ranking->kind != CUCKOOFLOW_TALKER_SRC_PREFIX) {
		const struct prefix src = packet->ends[0];

		*key = by_port ? port : packet->ends[1];
		packet->ends[1] = src;
	}
	prefix_shorten(key, by_port ? 16 : MIN(ranking->prefix_length, key->length));
	return packet->has_ports || !by_port;
}

static int compare_ends(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct prefix[2]));
}

/*
 * Of sorted packets with one key, each of which stands for `weight`. The peers that the sample
 * missed follow from those that it met once and twice (Chao's estimator, without replacement).
 */
static struct cuckooflow_talker add_up(const struct sampled_packet *packets, size_t count,
                                       double weight)
{
	double bytes = 0;
	double peers = 0;
	double once = 0;
	double twice = 0;

	for (size_t i = 0, run = 1; i < count; i++, run++) {
		bytes += packets[i].bytes;
		if (i + 1 < count && compare_ends(&packets[i], &packets[i + 1]) == 0)
			continue;
		peers++;
		once += run == 1;
		twice += run == 2;
		run = 0;
	}
	if (once > 0)
		peers += once * once * (weight - 1) / (2 * twice * (weight - 1) + once);
	return (struct cuckooflow_talker){.packets = llround((double)count * weight),
	                                  .bytes = llround(bytes * weight),
	                                  .peers = llround(peers)};
}

static void insert(struct cuckooflow_ranking *ranking, size_t room,
                   const struct cuckooflow_talker *talker)
{
	struct cuckooflow_talker *ranks = ranking->talkers;
	size_t at = ranking->count;

	while (at > 0 && (ranking->by_bytes ? ranks[at - 1].bytes < talker->bytes
	                                    : ranks[at - 1].packets < talker->packets))
		at--;
	if (at == room)
		return;
	ranking->count += ranking->count < room;
	memmove(&ranks[at + 1], &ranks[at], (ranking->count - at - 1) * sizeof(*ranks));
	ranks[at] = *talker;
}

void talker_sample_rank(struct talker_sample *self, struct cuckooflow_ranking *ranking, size_t room)
{
	struct sampled_packet *packets = self->packets;
	size_t count = 0;

	for (size_t i = 0; i < count_of(self); i++) {
		packets[count] = packets[i];
		count += put_key_first(&packets[count], ranking);
	}
	qsort(packets, count, sizeof(*packets), compare_ends);
	ranking->count = 0;
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct prefix *key = &packets[first].ends[0];
		struct cuckooflow_talker talker;

		while (end < count && memcmp(key, &packets[end].ends[0], sizeof(*key)) == 0)
			end++;
		talker = add_up(&packets[first], end - first,
		                (double)self->seen / (double)count_of(self));
		if (ranking->kind == CUCKOOFLOW_TALKER_SPORT) {
			talker.port = packets[first].sport;
		} else {
			talker.ip_version = key->family == FAMILY_IPV4 ? 4 : 6;
			memcpy(talker.address, key->bytes, sizeof(talker.address));
		}
		insert(ranking, room, &talker);
	}
}
