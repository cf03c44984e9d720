/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/talkers.h"

#include <errno.h>
#include <sys/mman.h>

#include "engine/control.h"
#include "engine/talker_sample.h"
#include "sketch/heavy_hitters.h"
#include "sketch/keyed_hash.h"
#include "sketch/scramble.h"

#define KINDS (CUCKOOFLOW_TALKER_DPORT + 1) /* that have heavy hitters of their own */
#define PERIOD ((uint64_t)2 * MICROS_PER_SECOND) /* recent is this one and the one before */

struct sketches {
	struct heavy_hitters of[KINDS];
	struct talker_sample sample; /* for the other kinds */
};

struct talkers {
	/* Constant. */
	size_t size;
	struct hash_key hash_keys[FAMILY_COUNT];

	/* Released by the control thread in collect(); pairs with talkers_count(). */
	atomic_uint side;

	/* Control thread only. */
	struct sketches whole_run;
	struct sketches periods[2];
	uint64_t period_starts[2];
	unsigned period; /* the present one */
	uint64_t start; /* UINT64_MAX until an offline engine's first packet */
	struct heavy_hitters answer;
	struct talker_sample sampled_answer;
	struct heavy_rank ranks[HEAVY_SLOTS];

	/* A worker writes its own of the present side, and the control thread the other. */
	struct sketches of_worker[][2];
};

struct talkers *talkers_create(const struct cuckooflow_config *config, uint64_t seed)
{
	size_t size = sizeof(struct talkers) + config->workers * sizeof(struct sketches[2]);
	struct talkers *self =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (self == MAP_FAILED)
		return NULL;
	madvise(self, size, MADV_HUGEPAGE); /* or each slot would need a TLB entry of its own */
	memset(self, 0, size); /* so that no worker waits for a page */
	self->size = size;
	for (unsigned i = 0; i < 2 * FAMILY_COUNT; i++)
		self->hash_keys[i / 2].words[i % 2] = scramble(seed += GOLDEN_RATIO);
	self->start = config->clock ? config->clock() : UINT64_MAX;
	self->period_starts[0] = self->period_starts[1] = self->start;
	return self;
}

void talkers_free(struct talkers *talkers)
{
	if (talkers)
		munmap(talkers, talkers->size);
}

static struct heavy_name name_address(const struct flow_key *key, const uint8_t *address)
{
	struct heavy_name name = {key->family == FAMILY_IPV4 ? 4 : 6};

	address_copy(name.bytes, address, key->family);
	return name;
}

/* A batch's IP packets, with no gaps. */
struct hashed_batch {
	uint64_t hashes[KINDS][BATCH_MAX];
	volume amounts[BATCH_MAX];
	uint8_t places[BATCH_MAX];
	unsigned count;
	uint32_t largest; /* in bytes */
	const struct parsed_batch *parsed;
};

static struct flow_key key_at(const struct hashed_batch *batch, unsigned index)
{
	return burst_packet_key(batch->parsed, batch->places[index]);
}

static struct heavy_name name_src(const void *batch, unsigned index)
{
	struct flow_key key = key_at(batch, index);

	return name_address(&key, flow_key_src(&key));
}

static struct heavy_name name_dst(const void *batch, unsigned index)
{
	struct flow_key key = key_at(batch, index);

	return name_address(&key, flow_key_dst(&key));
}

static struct heavy_name name_dport(const void *batch, unsigned index)
{
	uint16_t port = key_at(batch, index).dport;

	return (struct heavy_name){.bytes = {port >> 8, port & UINT8_MAX}};
}

static __rte_always_inline uint64_t hash_address(struct hash_key key, const uint8_t *stored,
                                                 size_t end, enum ip_family family)
{
	const uint8_t *address =
		stored + offsetof(struct flow_key, addresses) + end * address_size(family);
	uint64_t words[2];
	uint32_t word;

	if (family == FAMILY_IPV4) {
		memcpy(&word, address, sizeof(word));
		return keyed_hash(key, word, 0);
	}
	memcpy(words, address, sizeof(words));
	return keyed_hash(key, words[0], words[1]);
}

/* Appends packets that are all of one family and direction. Returns those that have no ports. */
static __rte_always_inline uint64_t hash_packets(const struct talkers *self,
                                                 struct hashed_batch *batch, uint64_t places,
                                                 enum ip_family family, bool reversed)
{
	const struct parsed_batch *parsed = batch->parsed;
	const struct hash_key key = self->hash_keys[family];
	const struct hash_key port_key = self->hash_keys[FAMILY_IPV4];
	size_t count = batch->count;
	uint32_t largest = batch->largest;
	uint64_t portless = 0;

	for (; places; places &= places - 1, count++) {
		const size_t i = (unsigned)__builtin_ctzll(places);
		const uint8_t *stored =
			(const uint8_t *)burst_keys(parsed, family) + i * flow_key_size(family);
		uint16_t port;

		memcpy(&port, stored + (reversed ? 0 : sizeof(port)), sizeof(port));
		batch->hashes[CUCKOOFLOW_TALKER_SRC][count] =
			hash_address(key, stored, reversed, family);
		batch->hashes[CUCKOOFLOW_TALKER_DST][count] =
			hash_address(key, stored, !reversed, family);
		batch->hashes[CUCKOOFLOW_TALKER_DPORT][count] = keyed_hash(port_key, port, 0);
		batch->amounts[count] = (volume){1, parsed->bytes[i]};
		batch->places[count] = (uint8_t)i;
		largest = RTE_MAX(largest, (uint32_t)parsed->bytes[i]);
		if (unlikely(port == 0) && !proto_has_ports(stored[FLOW_KEY_PROTO_AT]))
			portless |= (uint64_t)1 << i;
	}
	batch->count = (unsigned)count;
	batch->largest = largest;
	return portless;
}

static __rte_always_inline uint64_t hash_family(const struct talkers *self,
                                                struct hashed_batch *batch, enum ip_family family)
{
	const uint64_t places = batch->parsed->of_family[family];
	const uint64_t reversed = batch->parsed->reversed;
	const uint64_t portless = hash_packets(self, batch, places & ~reversed, family, false);

	return portless | hash_packets(self, batch, places & reversed, family, true);
}

static uint64_t indexes_of(const struct hashed_batch *batch, uint64_t places)
{
	uint64_t indexes = 0;

	for (unsigned i = 0; places && i < batch->count; i++)
		indexes |= (places >> batch->places[i] & 1) << i;
	return indexes;
}

static void add_batch(struct sketches *own, const struct hashed_batch *batch, uint64_t portless)
{
	static struct heavy_name (*const namers[KINDS])(const void *, unsigned) = {
		name_src, name_dst, name_dport};
	static const unsigned peers[KINDS] = {CUCKOOFLOW_TALKER_DST, CUCKOOFLOW_TALKER_SRC,
	                                      CUCKOOFLOW_TALKER_SRC};
	struct heavy_batch batches[KINDS];
	struct heavy_plan plans[KINDS];

	_Static_assert(BATCH_MAX <= HEAVY_BATCH_MAX, "a batch goes in whole");
	for (unsigned kind = 0; kind < KINDS; kind++) {
		const uint64_t left_out =
			kind == CUCKOOFLOW_TALKER_DPORT ? indexes_of(batch, portless) : 0;

		batches[kind] =
			(struct heavy_batch){batch->hashes[kind], batch->hashes[peers[kind]],
		                             batch->amounts,      batch->count,
		                             batch->largest,      left_out,
		                             namers[kind],        batch};
		heavy_hitters_plan(&own->of[kind], &batches[kind], &plans[kind]);
	}
	for (unsigned kind = 0; kind < KINDS; kind++)
		heavy_hitters_add(&own->of[kind], &batches[kind], &plans[kind]);
}

void talkers_count(struct talkers *talkers, const struct classification *work)
{
	const unsigned side = atomic_load_explicit(&talkers->side, memory_order_acquire);
	struct sketches *own = &talkers->of_worker[work->worker->number][side];
	/* Under `icmp_types`, ICMP has numbers in place of ports. */
	uint64_t portless = work->parsed.unmatched_fragments | work->parsed.icmp;
	struct hashed_batch batch;

	if (!work->worker->engine->config.given.clock)
		talkers->start =
			RTE_MIN(talkers->start, burst_clock_times(work->burst)[work->first]);
	batch.parsed = &work->parsed;
	batch.count = batch.largest = 0;
	portless |= hash_family(talkers, &batch, FAMILY_IPV4);
	portless |= hash_family(talkers, &batch, FAMILY_IPV6);
	add_batch(own, &batch, portless);
	talker_sample_take(&own->sample, work, portless, talkers->hash_keys[0].words[0]);
}

static void merge(struct sketches *sketches, struct sketches *other)
{
	for (unsigned kind = 0; kind < KINDS; kind++)
		heavy_hitters_merge(&sketches->of[kind], &other->of[kind]);
	talker_sample_merge(&sketches->sample, &other->sample);
}

static void clear(struct sketches *sketches)
{
	for (unsigned kind = 0; kind < KINDS; kind++)
		heavy_hitters_clear(&sketches->of[kind]);
	talker_sample_clear(&sketches->sample);
}

static void collect(struct cuckooflow *engine)
{
	struct talkers *self = engine->talkers;
	const unsigned side = relaxed_load(&self->side);

	atomic_store_explicit(&self->side, !side, memory_order_release);
	grace_wait(engine->table.grace);
	for (unsigned i = 0; i < engine->config.given.workers; i++) {
		struct sketches *written = &self->of_worker[i][side];

		if (written->sample.seen == 0)
			continue;
		merge(&self->whole_run, written);
		merge(&self->periods[self->period], written);
		clear(written);
	}
}

void talkers_age(struct cuckooflow *engine)
{
	struct talkers *self = engine->talkers;

	if (engine->ageing.now < self->period_starts[self->period] + PERIOD)
		return;
	collect(engine);
	self->period = !self->period;
	self->period_starts[self->period] = engine->ageing.now;
	clear(&self->periods[self->period]);
}

static void add_to_answer(struct talkers *self, struct sketches *sketches, unsigned kind)
{
	if (kind < KINDS)
		heavy_hitters_merge(&self->answer, &sketches->of[kind]);
	else
		talker_sample_merge(&self->sampled_answer, &sketches->sample);
}

/* Returns the time from which the answer counts. */
static uint64_t merge_answer(struct cuckooflow *engine, const struct cuckooflow_ranking *ranking)
{
	struct talkers *self = engine->talkers;

	heavy_hitters_clear(&self->answer);
	talker_sample_clear(&self->sampled_answer);
	if (!engine->config.given.clock) {
		for (unsigned i = 0; i < engine->config.given.workers; i++)
			add_to_answer(self, &self->of_worker[i][0], ranking->kind);
		return self->start;
	}
	collect(engine);
	engine_read_clock(engine);
	if (!ranking->recent) {
		add_to_answer(self, &self->whole_run, ranking->kind);
		return self->start;
	}
	for (unsigned i = 0; i < ARRAY_SIZE(self->periods); i++)
		add_to_answer(self, &self->periods[i], ranking->kind);
	return self->period_starts[!self->period];
}

static struct cuckooflow_talker describe(const struct heavy_rank *rank)
{
	const struct heavy_name *name = &rank->slot->name;
	const uint64_t peers = hyperloglog_estimate(&rank->slot->peers);
	struct cuckooflow_talker talker = {.ip_version = name->kind,
	                                   .packets = (uint64_t)rank->estimate[MEASURE_PACKETS],
	                                   .bytes = (uint64_t)rank->estimate[MEASURE_BYTES]};

	talker.peers = RTE_MIN(peers, talker.packets);
	if (talker.ip_version)
		memcpy(talker.address, name->bytes, sizeof(talker.address));
	else
		talker.port = (uint16_t)(name->bytes[0] << 8 | name->bytes[1]);
	return talker;
}

int cuckooflow_talkers(struct cuckooflow *engine, struct cuckooflow_ranking *ranking,
                       char **message)
{
	struct talkers *self = engine->talkers;
	uint64_t start;
	size_t count;

	if (!IS_SIZED(ranking))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!self)
		return fail(message, -EINVAL, "this engine counts no talkers; set talkers");
	if ((unsigned)ranking->kind > CUCKOOFLOW_TALKER_DST_PREFIX)
		return fail(message, -EINVAL,
		            "the kind of talker is unknown; use a value of its enumeration");
	start = merge_answer(engine, ranking);
	ranking->duration = engine->ageing.now > start ? engine->ageing.now - start : 0;
	if (ranking->kind >= KINDS) {
		talker_sample_rank(&self->sampled_answer, ranking, MIN(ranking->room, HEAVY_SLOTS));
		return conclude(message, 0);
	}
	count = heavy_hitters_rank(
		&self->answer, ranking->by_bytes ? MEASURE_BYTES : MEASURE_PACKETS, self->ranks);
	ranking->count = RTE_MIN(count, ranking->room);
	for (size_t i = 0; i < ranking->count; i++)
		ranking->talkers[i] = describe(&self->ranks[i]);
	return conclude(message, 0);
}
