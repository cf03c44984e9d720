/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/eviction.h"

#define SHARE_OF_A_HOG 16U
#define LONG_IDLE (600 * (uint64_t)1000000)
#define SURVEY_PAUSE 10000U /* after one that found nothing, so that refusing stays cheap */

static uint32_t link_of(enum ip_family family, uint32_t number)
{
	return 2 * (number + 1) + family;
}

static struct learned_ref linked(const struct eviction *self, uint32_t link)
{
	return (struct learned_ref){learned_at(self->entries[link % 2], link % 2, link / 2 - 1),
	                            link / 2 - 1};
}

void eviction_move(struct eviction *self, struct learned_ref ref, enum queue from, enum queue to)
{
	struct learned_flow *flow = ref.flow;

	if (from != QUEUE_NONE) {
		const uint32_t older = flow->older;
		const uint32_t newer = flow->newer;

		*(older ? &linked(self, older).flow->newer : &self->oldest[from]) = newer;
		*(newer ? &linked(self, newer).flow->older : &self->newest[from]) = older;
		self->queued--;
	}
	if (to != QUEUE_NONE) {
		const uint32_t link = link_of(flow->family, ref.number);
		const uint32_t older = flow->older = self->newest[to];

		flow->newer = 0;
		*(older ? &linked(self, older).flow->newer : &self->oldest[to]) = link;
		self->newest[to] = link;
		self->queued++;
	}
}

struct learned_ref eviction_first(const struct eviction *self)
{
	const uint32_t link =
		self->oldest[self->oldest[QUEUE_CLOSED] ? QUEUE_CLOSED : QUEUE_UNESTABLISHED];

	return link ? linked(self, link) : (struct learned_ref){0};
}

struct learned_flow *eviction_next(const struct eviction *self, const struct learned_flow *flow)
{
	return flow->newer ? linked(self, flow->newer).flow : NULL;
}

/* The opener's IPv4 address, or its /64. */
static uint64_t source_in(const struct flow_key *key, enum ip_family family, bool reversed)
{
	const size_t size = address_size(family);
	uint64_t source = 0;

	memcpy(&source, key->addresses + reversed * size, MIN(size, sizeof(source)));
	return source ^ (uint64_t)key->zone << 40;
}

static uint64_t source_of(const struct learned_flow *flow)
{
	return source_in(learned_key(flow), flow->family,
	                 flow->state & CUCKOOFLOW_OPENED_IN_REVERSE);
}

static bool is_long_idle(const struct eviction *self, const struct learned_flow *flow, uint64_t now)
{
	return deadline_after(learned_active_at(self->extensions, flow), LONG_IDLE) < now;
}

/* Evenly spread entries, and others each time. A replay must not depend on chance. */
static unsigned sample(struct eviction *self, uint32_t links[SURVEY_SIZE])
{
	const uint64_t ipv4 = self->entries[FAMILY_IPV4]->used;
	const uint64_t all = ipv4 + self->entries[FAMILY_IPV6]->used;
	unsigned count = 0;

	for (unsigned i = 0; i < MIN(all, SURVEY_SIZE); i++) {
		const uint32_t share = ++self->turn * 0x9e3779b1U;
		const uint64_t at = all <= SURVEY_SIZE ? i : share * all >> 32;

		links[count] =
			at < ipv4 ? link_of(FAMILY_IPV4, at) : link_of(FAMILY_IPV6, at - ipv4);
		count += linked(self, links[count]).flow->phase != PHASE_NONE;
	}
	return count;
}

static void survey(struct eviction *self, uint64_t now)
{
	uint64_t sources[SURVEY_SIZE];
	uint32_t links[SURVEY_SIZE] = {0};
	const unsigned count = sample(self, links);
	unsigned most = 0;

	for (unsigned i = 0; i < count; i++) {
		const struct learned_flow *flow = linked(self, links[i]).flow;
		unsigned same = 1;

		sources[i] = source_of(flow);
		for (unsigned k = 0; k < i; k++)
			same += sources[k] == sources[i];
		self->hog = same > most ? sources[i] : self->hog;
		most = MAX(most, same);
	}
	/* One that is spread over all shards shows in each as it does in the table. */
	if (most < 2 || most * SHARE_OF_A_HOG <= count)
		most = 0;
	self->left = self->hogs = 0;
	for (unsigned i = 0; i < count; i++) {
		if (!(most && sources[i] == self->hog) &&
		    is_long_idle(self, linked(self, links[i]).flow, now))
			self->links[self->left++] = links[i];
	}
	for (unsigned i = 0; most && i < count; i++) {
		self->links[self->left] = links[i];
		self->left += sources[i] == self->hog;
		self->hogs += sources[i] == self->hog;
		if (self->hogs == most)
			break;
	}
	self->next_survey = now + SURVEY_PAUSE;
}

struct learned_ref eviction_choose(struct eviction *self, const void *key, enum ip_family family,
                                   bool reversed, uint64_t now)
{
	struct learned_ref ref = eviction_first(self);

	if (ref.flow)
		return ref;
	if (now >= self->next_survey)
		survey(self, now);
	/* What it found may have changed since. The greatest source gets no place from itself. */
	for (unsigned at =
	             self->left - (source_in(key, family, reversed) == self->hog ? self->hogs : 0);
	     at-- > 0;) {
		const bool was_hog = at >= self->left - self->hogs;

		ref = linked(self, self->links[at]);
		memmove(&self->links[at], &self->links[at + 1],
		        (--self->left - at) * sizeof(*self->links));
		self->hogs -= was_hog;
		if (self->left == 0)
			self->next_survey = 0;
		if (ref.flow->phase != PHASE_NONE && (was_hog ? source_of(ref.flow) == self->hog
		                                              : is_long_idle(self, ref.flow, now)))
			return ref;
	}
	return (struct learned_ref){0};
}
