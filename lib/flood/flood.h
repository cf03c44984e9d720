/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds floods, and what their packets have in common, in one second's sample of the packets that
 * belonged to no conversation. It knows nothing of tables, threads or what is done about them.
 */
#ifndef FLOOD_FLOOD_H
#define FLOOD_FLOOD_H

#include "classifier/pattern.h"
#include "packet/key_text.h"

#define FLOOD_WINDOW 1000000U /* microseconds, so that its sums are rates */
#define FLOOD_TICK (FLOOD_WINDOW / 4) /* by which the window moves */

struct flood_sample {
	struct flow_key key; /* as the packet has it */
	struct packet_facts facts;
	uint32_t weight; /* the packets that it stands for */
	uint64_t time;
	uint64_t scope;
	uint32_t decider;
	uint32_t reloads;
	bool is_dropped;
	bool is_challenged;
	bool repeats_source; /* it is a later fragment, whose first has come too */
	bool is_answered; /* a conversation has followed after all */

	/* From when it is in the window. */
	bool is_protected;
	uint8_t watched_length; /* of the widest protected prefix that it goes to, or its network */
	bool is_counted; /* in its incident */
	uint32_t incident; /* whose target it goes to, or 0 */
};

/* Some of the window's samples, in any order. */
struct flood_samples {
	struct flood_sample **each;
	size_t count;
};

struct flood_load {
	double packets;
	double bytes;
};

#define USUAL_SLOTS 4096U

struct flood_detector {
	struct flood_load threshold;
	uint64_t window_start;
	uint64_t first_sample; /* its time */
	/* By a hash of an address or prefix: the mean of about the last half hour, as of `time`. */
	struct usual {
		struct flood_load load;
		uint64_t time;
	} usual[USUAL_SLOTS];
	uint64_t seed;
	uint8_t services[UINT16_MAX +
	                 1]; /* by UDP port: how often it has answered, in proportion */
};

static inline void load_add(struct flood_load *load, const struct flood_sample *sample)
{
	load->packets += sample->weight;
	load->bytes += (double)sample->weight * sample->facts.bytes;
}

/* As a multiple of the threshold, by packets or by bytes. */
static inline double flood_level(const struct flood_detector *detector, struct flood_load load)
{
	const double packets = load.packets / detector->threshold.packets;
	const double bytes = load.bytes / detector->threshold.bytes;

	return packets > bytes ? packets : bytes;
}

/* The fewest packets of a usual size that can reach the threshold. */
static inline double threshold_packets(const struct flood_detector *detector)
{
	return 1 / flood_level(detector, (struct flood_load){1, 1500});
}

static inline double sample_level(const struct flood_detector *detector,
                                  const struct flood_sample *sample)
{
	struct flood_load load = {0};

	load_add(&load, sample);
	return flood_level(detector, load);
}

static inline bool sample_goes_to(const struct flood_sample *sample, const struct prefix *prefix)
{
	return sample->key.family == prefix->family &&
	       prefix_contains(prefix, flow_key_dst(&sample->key));
}

/* Targets */

struct flood_load samples_load(struct flood_samples samples);
/* Whether they began within the window, and so are more in a second than their load says. */
bool samples_are_new(const struct flood_detector *detector, struct flood_samples samples);

/* The prefix of that length that holds the sample's destination. */
struct prefix sample_prefix(const struct flood_sample *sample, unsigned length);
/* The length of the networks, /24 and /48, over which floods are commonly spread. */
unsigned network_length(enum ip_family family);

/* For a sample that was no flood's. */
void usual_add(struct flood_detector *detector, const struct flood_sample *sample);
/* As a level, and at most 1, so that no ramp is slow enough to hide a large flood. */
double usual_level(const struct flood_detector *detector, const struct prefix *prefix);

/* Sorts them by destination. */
void samples_sort(struct flood_samples samples);
/* Takes off the first, and those that go to the same prefix of that length. */
struct flood_samples samples_take(struct flood_samples *sorted, unsigned length);
/*
 * Finds up to `room` targets among the sorted samples of one watched prefix of that length, and
 * returns how many. With little room, it joins the victims in one.
 */
size_t targets_find(const struct flood_detector *detector, struct flood_samples samples,
                    unsigned length, struct prefix targets[], size_t room);

/* Vectors */

enum trait {
	TRAIT_KIND, /* the protocol, roughly, and a class of TCP's flags */
	TRAIT_PROTO,
	TRAIT_FRAGMENT,
	TRAIT_SRC,
	TRAIT_SRC_NETWORK,
	TRAIT_SPORT,
	TRAIT_DPORT,
	TRAIT_DST, /* one host of a wider target */
	TRAITS,
};

#define TRAIT_VALUES_MAX 32U
#define VECTOR_CELLS_MAX 8U

struct vector {
	field_value values[TRAITS][TRAIT_VALUES_MAX + 1]; /* rising, with room to choose in */
	uint8_t counts[TRAITS]; /* a trait that has none may be anything */
	bool spares_services; /* its destination ports are those that it does not have */
	bool is_at_service; /* one of its destination ports has answered requests */
	uint32_t shortest;
	uint32_t longest;
};

enum remedy {
	REMEDY_DROP,
	REMEDY_LIMIT, /* they could be real requests, to a server that was only slow to answer */
	REMEDY_CHALLENGE,
};

/* For a sample that was answered. */
void service_add(struct flood_detector *detector, const struct flood_sample *sample);

/* The heaviest, which it takes out of the samples. Unless `is_narrow`, it has only a kind. */
void vector_find(const struct flood_detector *detector, struct flood_samples *samples,
                 bool is_narrow, struct vector *vector);
bool vector_matches(const struct vector *vector, const struct flood_sample *sample);
/* If they differ only in length and victim, this has the first cover both, and returns true. */
bool vector_absorb(struct vector *vector, const struct vector *other);
const char *vector_name(const struct vector *vector);
enum remedy vector_remedy(const struct vector *vector);

struct vector_text {
	struct cuckooflow_cell cells[VECTOR_CELLS_MAX];
	size_t count;
	char text[TRAIT_VALUES_MAX * (PREFIX_TEXT_SIZE + sizeof("65535")) + 256];
};

/* As the conditions of a rule. */
void vector_describe(const struct vector *vector, const struct prefix *target,
                     struct vector_text *out);

#endif
