/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding a shard's flows by their keys. It changes nothing. Contract: that of shard.h. */
#include <rte_common.h>

#include "flow/shard.h"

static __rte_always_inline uint64_t fold(uint64_t a, uint64_t b)
{
	const __uint128_t product = (__uint128_t)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Products of words that are masked by secrets, so that nobody can aim at a bucket. */
static __rte_always_inline uint64_t hash_of(const struct shard *shard, const void *key,
                                            enum ip_family family, uint64_t scope)
{
	const uint64_t *seeds = shard->config.seeds;
	uint64_t words[5];
	uint64_t hash;

	memcpy(words, key, sizeof(struct ipv4_key));
	hash = fold(words[0] ^ seeds[0], words[1] ^ seeds[1]) ^ scope;
	if (family == FAMILY_IPV4)
		return fold(hash, seeds[5] | 1);
	memcpy(words, key, sizeof(words));
	return fold(hash ^ fold(words[2] ^ seeds[2], words[3] ^ seeds[3]) ^ seeds[5],
	            words[4] ^ seeds[4]);
}

struct shard_key shard_key(const struct shard *shard, const void *stored, enum ip_family family,
                           uint64_t scope)
{
	return (struct shard_key){stored, family, scope, hash_of(shard, stored, family, scope)};
}

uint64_t shard_hash_of(const struct shard *shard, const struct learned_flow *flow)
{
	return hash_of(shard, learned_key(flow), flow->family, shard_scope_of(shard, flow));
}

static __rte_always_inline bool has_key(const struct shard *shard, const struct learned_flow *flow,
                                        const void *key, enum ip_family family, uint64_t scope)
{
	return memcmp((const char *)flow - flow_key_size(family), key, flow_key_size(family)) ==
	               0 &&
	       (!shard->config.stateful ||
	        (flow->scope == (uint32_t)scope &&
	         (scope >> 32 == 0 || flow->tracker.icmp == scope >> 32)));
}

static __rte_always_inline uint64_t scope_at(const struct shard *shard,
                                             const struct parsed_batch *parsed, size_t place)
{
	return shard->config.stateful ? parsed->scopes[place] : 0;
}

static __rte_always_inline struct learned_ref find(const struct shard *shard, const void *key,
                                                   enum ip_family family, uint64_t scope,
                                                   uint64_t hash)
{
	struct shard_index *index = shard->tables[family].index;
	const struct index_bucket *bucket = index_home(index, hash);
	const uint8_t tag = index_tag(hash);

	for (bool is_last = !index_may_be_away(bucket, tag);; is_last = true) {
		CUCKOO_FOR_EACH_BIT(slot, index_matches(bucket, tag)) {
			const struct learned_ref ref =
				shard_at(shard, family, bucket->numbers[slot] & ~INDEX_AWAY);

			if (has_key(shard, ref.flow, key, family, scope))
				return ref;
		}
		if (is_last)
			return (struct learned_ref){0};
		bucket = index_other(index, bucket, tag);
	}
}

struct learned_ref shard_find(const struct shard *shard, const struct shard_key *key)
{
	return key->family == FAMILY_IPV4
	               ? find(shard, key->stored, FAMILY_IPV4, key->scope, key->hash)
	               : find(shard, key->stored, FAMILY_IPV6, key->scope, key->hash);
}

struct learned_ref shard_find_anywhere(const struct shard *shard, const struct shard_key *key)
{
	const struct learned_ref ref = shard_find(shard, key);
	struct shard_key floating;

	if (ref.flow || shard->floating == 0)
		return ref;
	floating = shard_key(shard, key->stored, key->family, key->scope >> 32 << 32);
	return shard_find(shard, &floating);
}

static __rte_always_inline const void *key_at(const struct parsed_batch *parsed,
                                              enum ip_family family, size_t place)
{
	return (const char *)burst_keys(parsed, family) + place * flow_key_size(family);
}

static __rte_always_inline void start_family(const struct shard *shard,
                                             struct shard_lookup *restrict lookup,
                                             const struct parsed_batch *parsed,
                                             enum ip_family family)
{
	struct shard_index *index = shard->tables[family].index;

	CUCKOO_FOR_EACH_BIT(i, parsed->of_family[family]) {
		lookup->hashes[i] = hash_of(shard, key_at(parsed, family, i), family,
		                            scope_at(shard, parsed, i));
		__builtin_prefetch(index_home(index, lookup->hashes[i]));
	}
}

void shard_lookup_start(const struct shard *shard, struct shard_lookup *lookup,
                        const struct parsed_batch *parsed)
{
	start_family(shard, lookup, parsed, FAMILY_IPV4);
	start_family(shard, lookup, parsed, FAMILY_IPV6);
}

/* The two lines, at most, that a packet needs. */
static __rte_always_inline void prefetch_flow(const struct learned_flow *flow,
                                              enum ip_family family, bool stateful)
{
	__builtin_prefetch((const char *)flow - flow_key_size(family), 1);
	__builtin_prefetch((const char *)flow + (stateful ? sizeof(*flow) : LEARNED_FLOW_LEAST) - 1,
	                   1);
}

/* Takes the first entry whose tag fits, and starts loading it. Returns whether there is one. */
static __rte_always_inline bool guess(const struct pool *entries,
                                      struct shard_lookup *restrict lookup, size_t place,
                                      const struct index_bucket *bucket, enum ip_family family,
                                      bool stateful)
{
	const unsigned slots = index_matches(bucket, index_tag(lookup->hashes[place]));

	if (!slots)
		return false;
	lookup->numbers[place] = bucket->numbers[__builtin_ctz(slots)] & ~INDEX_AWAY;
	lookup->flows[place] = learned_at(entries, family, lookup->numbers[place]);
	prefetch_flow(lookup->flows[place], family, stateful);
	return true;
}

static __rte_always_inline uint64_t advance_family(const struct shard *shard,
                                                   struct shard_lookup *restrict lookup,
                                                   uint64_t wanted, enum ip_family family)
{
	struct shard_index *index = shard->tables[family].index;
	const struct pool *entries = &shard->tables[family].entries;
	const bool stateful = shard->config.stateful;
	uint64_t missed = 0;

	CUCKOO_FOR_EACH_BIT(i, wanted) {
		const struct index_bucket *home = index_home(index, lookup->hashes[i]);
		const uint8_t tag = index_tag(lookup->hashes[i]);

		if (!guess(entries, lookup, i, home, family, stateful) &&
		    !(index_may_be_away(home, tag) &&
		      guess(entries, lookup, i, index_other(index, home, tag), family, stateful)))
			missed |= (uint64_t)1 << i;
	}
	return wanted & ~missed;
}

void shard_lookup_advance(const struct shard *shard, struct shard_lookup *lookup,
                          const struct parsed_batch *parsed)
{
	lookup->inserts = shard->inserts;
	lookup->found = advance_family(shard, lookup, parsed->of_family[FAMILY_IPV4], FAMILY_IPV4) |
	                advance_family(shard, lookup, parsed->of_family[FAMILY_IPV6], FAMILY_IPV6);
}

/* The guesses are only hints, since earlier batches have changed the shard meanwhile. */
static __rte_always_inline uint64_t finish_family(const struct shard *shard,
                                                  struct shard_lookup *restrict lookup,
                                                  const struct parsed_batch *parsed, uint32_t epoch,
                                                  enum ip_family family)
{
	const uint64_t wanted = parsed->of_family[family];
	uint64_t unsure = lookup->inserts == shard->inserts ? 0 : wanted & ~lookup->found;
	uint64_t stale = 0;

	/* Some CPUs drop part of a long run of prefetches. */
	CUCKOO_FOR_EACH_BIT(i, wanted & lookup->found)
		prefetch_flow(lookup->flows[i], family, shard->config.stateful);
	CUCKOO_FOR_EACH_BIT(i, wanted & lookup->found) {
		const struct learned_flow *flow = lookup->flows[i];

		if (__builtin_expect(!has_key(shard, flow, key_at(parsed, family, i), family,
		                              scope_at(shard, parsed, i)) ||
		                             flow->phase == PHASE_NONE || flow->epoch != epoch,
		                     0))
			unsure |= (uint64_t)1 << i;
	}
	lookup->found &= ~unsure;
	CUCKOO_FOR_EACH_BIT(i, unsure) {
		const struct learned_ref ref = find(shard, key_at(parsed, family, i), family,
		                                    scope_at(shard, parsed, i), lookup->hashes[i]);

		if (!ref.flow)
			continue;
		lookup->flows[i] = ref.flow;
		lookup->numbers[i] = ref.number;
		lookup->found |= (uint64_t)1 << i;
		stale |= (uint64_t)(ref.flow->epoch != epoch) << i;
	}
	return stale;
}

uint64_t shard_lookup_finish(const struct shard *shard, struct shard_lookup *lookup,
                             const struct parsed_batch *parsed, uint32_t epoch)
{
	return finish_family(shard, lookup, parsed, epoch, FAMILY_IPV4) |
	       finish_family(shard, lookup, parsed, epoch, FAMILY_IPV6);
}
