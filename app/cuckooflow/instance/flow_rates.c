/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An entry has no room for a rate, so `top` notes the counts of the busy flows here, and compares
 * them when it comes by again. The notes are shared by all who watch, take no memory until somebody
 * does, and belong to the control thread.
 */
#include <sys/param.h>

#include "instance.h"
#include "sketch/scramble.h"

#define SETS 32768U
#define WAYS 4U

struct note {
	uint64_t flow; /* a hash */
	uint64_t time;
	uint64_t packets;
	uint64_t bytes;
	struct flow_rate rate; /* until it is known, the mean of the flow's life */
};

static struct note notes[SETS][WAYS];

/* With its start, since a flow that has ended and come again counts from nothing. */
static uint64_t hash_of(const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_key *key = &flow->key;
	const uint32_t parts[] = {
		key->proto,           key->sport, key->dport, key->zone, flow->connection.scope,
		flow->connection.icmp};
	const size_t size = key->ip_version == 4 ? sizeof(uint32_t) : sizeof(key->src);
	uint8_t addresses[2][sizeof(key->src)] = {0};

	memcpy(addresses[0], key->src, size);
	memcpy(addresses[1], key->dst, size);
	return scramble_bytes(scramble_bytes(scramble(flow->total.first), parts, sizeof(parts)),
	                      addresses, sizeof(addresses));
}

/* The rate that takes its place. The margin keeps equal flows from taking turns, unmeasured. */
static uint64_t claim_of(const struct note *note, uint64_t now)
{
	return now - note->time < FLOW_RECENT ? 2 * note->rate.bytes + 1 : 0;
}

static struct flow_rate rate_between(const struct note *before, const struct note *now)
{
	const double seconds =
		(double)MAX(now->time - before->time, MICROS_PER_SECOND) / MICROS_PER_SECOND;

	return (struct flow_rate){
		(uint64_t)((double)(now->packets - before->packets) / seconds + 0.5),
		(uint64_t)((double)(now->bytes - before->bytes) / seconds + 0.5), true};
}

static struct flow_rate known_rate(const struct note *note)
{
	return note->rate.is_known ? note->rate : (struct flow_rate){0};
}

struct flow_rate flow_rate_measure(const struct cuckooflow_flow *flow, uint64_t now)
{
	const struct cuckooflow_traffic *total = &flow->total;
	struct note fresh = {hash_of(flow), now, total->packets + total->rev_packets,
	                     total->bytes + total->rev_bytes};
	struct note *set = notes[fresh.flow % SETS];
	struct note *weakest = set;

	for (struct note *note = set; note < set + WAYS; note++) {
		if (note->flow == fresh.flow && note->bytes <= fresh.bytes) {
			if (now - note->time >= MICROS_PER_SECOND) {
				fresh.rate = rate_between(note, &fresh);
				*note = fresh;
			}
			return known_rate(note);
		}
		if (claim_of(note, now) < claim_of(weakest, now))
			weakest = note;
	}
	fresh.rate = rate_between(&(struct note){.time = total->first}, &fresh);
	fresh.rate.is_known = now - total->first < FLOW_RECENT; /* or it would tell of the past */
	if (fresh.rate.bytes >= claim_of(weakest, now))
		*weakest = fresh;
	return known_rate(&fresh);
}
