/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <sys/random.h>

#include "engine/control.h"
#include "formats/rules_file.h"
#include "packet/key_text.h"

#define RULE_NAME "mitigation"

/* It gets the meaning and the checks of a row in a rules file. */
static int compile(const struct cuckooflow *engine, const struct cuckooflow_rule *given,
                   struct rules *rule, char **message)
{
	const struct rules_options options = {.ports = engine->config.given.ports,
	                                      .patterns = {engine->config.key_options},
	                                      .node = engine->config.node,
	                                      .given = given,
	                                      .given_count = 1,
	                                      .is_stateful = true};
	char *text = NULL;
	FILE *messages = open_memstream(&text, &(size_t){0});
	const bool good = messages && rules_load(rule, RULE_NAME, &options, messages);
	int error = messages && fclose(messages) == 0 ? 0 : -ENOMEM;

	if (!error && !good)
		error = fail(message, -EINVAL, "%.*s", (int)strcspn(strchr(text, ' ') + 1, "\n"),
		             strchr(text, ' ') + 1); /* without the name and line */
	else
		conclude(message, error);
	free(text);
	return error;
}

int prefixes_compile(const struct cuckooflow *engine, const char *column,
                     const struct cuckooflow_prefix prefixes[], size_t count, struct rules *rule,
                     char **message)
{
	char text[CUCKOOFLOW_PROTECTED_MAX * PREFIX_TEXT_SIZE];
	char *at = text;

	for (size_t i = 0; i < count; i++) {
		struct prefix prefix;

		if (i == CUCKOOFLOW_PROTECTED_MAX || !prefix_from_public(&prefix, &prefixes[i]))
			return fail(
				message, -EINVAL,
				"a protected or trusted prefix is wrong, or there are over 1,000; "
				"give fewer and wider ones");
		at = stpcpy(at, i > 0 ? " " : "");
		at += strlen(prefix_format(at, &prefix));
	}
	return count == 0
	               ? 0
	               : compile(engine,
	                         &(struct cuckooflow_rule){&(struct cuckooflow_cell){column, text},
	                                                   1,
	                                                   {.kind = CUCKOOFLOW_ACTION_PASS}},
	                         rule, message);
}

bool mitigations_make_challenger(struct cuckooflow *engine)
{
	uint8_t secret[2 * AES128_KEY_SIZE];

	if (!engine->mitigations.challenger && getentropy(secret, sizeof(secret)) == 0)
		engine->mitigations.challenger =
			challenger_create(engine->config.given.clock ? secret : NULL);
	return engine->mitigations.challenger != NULL;
}

static void set_free(struct mitigation_set *set)
{
	for (unsigned family = 0; set && family < FAMILY_COUNT; family++)
		classifier_free(set->classifiers[family]);
	free(set);
}

static void set_add(struct mitigation_set *set, struct mitigation *mitigation,
                    const struct rules *rule)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		const struct pattern *pattern = set->patterns[family][set->count] =
			rule->patterns[family][0];

		for (unsigned field = 0; pattern && field < QUERY_FIELDS; field++) {
			const struct field_place place = field_place(field, family);

			if (pattern_count(pattern, field) > 0)
				memset((char *)&set->asked[family] + place.offset, UINT8_MAX,
				       place.size);
		}
		if (pattern && !byte_set_is_empty(&pattern->flags))
			set->asked[family].tcp_flags = UINT16_MAX;
	}
	set->each[set->count++] = mitigation;
	set->challenges |= mitigation && mitigation->given.challenges;
}

/* Puts the list in force. Returns false, and changes nothing, when out of memory. */
static bool publish(struct cuckooflow *engine)
{
	struct mitigations *self = &engine->mitigations;
	struct mitigation_set *set =
		self->count > 0 ? aligned_alloc(_Alignof(struct mitigation_set), sizeof(*set))
				: NULL;
	uint32_t numbers[MITIGATIONS_ALL_MAX + 1];
	bool good = set || self->count == 0;

	if (set)
		memset(set, 0, sizeof(*set));
	if (set && self->trusted.count > 0)
		set_add(set, NULL, &self->trusted);
	for (size_t i = 0; set && i < 2 * self->count; i++) {
		struct mitigation *next = self->list[i % self->count];

		if ((next->given.challenges || next->given.action.bound) == (i >= self->count))
			set_add(set, next, &next->rule);
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = i;
	for (unsigned family = 0; set && family < FAMILY_COUNT; family++) {
		set->classifiers[family] =
			classifier_create(set->patterns[family], numbers, set->count, family,
		                          classifier_path(CUCKOO_CPU_BEST), engine->config.node);
		good = good && set->classifiers[family];
	}
	if (good) {
		set = atomic_exchange(&self->in_force, set);
		grace_wait(engine->table.grace);
	}
	set_free(set);
	return good;
}

static void mitigation_free(struct mitigation *mitigation)
{
	if (mitigation)
		rules_free(&mitigation->rule);
	free(mitigation);
}

/* With its own copy of the cells. NULL when out of memory. */
static struct mitigation *mitigation_create(const struct cuckooflow_mitigation *given,
                                            struct rules *rule)
{
	size_t size = sizeof(struct mitigation);
	struct mitigation *made;
	char *at;

	for (size_t i = 0; i < given->cells_count; i++)
		size += sizeof(*given->cells) + strlen(given->cells[i].column) +
		        strlen(given->cells[i].value) + 2;
	made = aligned_alloc(_Alignof(struct mitigation),
	                     roundup(size, _Alignof(struct mitigation)));
	if (!made) {
		rules_free(rule);
		return NULL;
	}
	*made = (struct mitigation){*given, *rule, given->action.amount};
	made->given.action = rule->list->action;
	made->given.label = rule->list->label;
	made->given.cells = made->cells;
	at = (char *)(made->cells + given->cells_count);
	for (size_t i = 0; i < given->cells_count; i++) {
		made->cells[i].column = at;
		made->cells[i].value = at = stpcpy(at, given->cells[i].column) + 1;
		at = stpcpy(at, given->cells[i].value) + 1;
	}
	return made;
}

static size_t place_of(const struct mitigations *self, uint32_t id)
{
	size_t place = 0;

	while (place < self->count && self->list[place]->given.id != id)
		place++;
	return place;
}

struct mitigation *mitigations_find(struct mitigations *self, uint32_t id)
{
	const size_t place = place_of(self, id);

	return place < self->count ? self->list[place] : NULL;
}

static const char *problem_of(const struct cuckooflow *engine,
                              const struct cuckooflow_mitigation *given)
{
	const struct cuckooflow_action *action = &given->action;

	if (given->cells_count == 0)
		return "a mitigation needs a condition; give one such as dst=192.0.2.10";
	for (size_t i = 0; i < given->cells_count; i++) {
		if (given->cells[i].value && strcasestr(given->cells[i].value, "list:"))
			return "a mitigation cannot name a list; give the addresses, or use a rule";
	}
	if (action->bound ? action->bound != CUCKOOFLOW_BOUND_LIMIT ||
	                            action->kind != CUCKOOFLOW_ACTION_PASS || given->challenges
	                  : action->kind && action->kind != CUCKOOFLOW_ACTION_DROP)
		return "a mitigation can only take away; give it a limit, a challenge, or neither";
	if (given->challenges && !engine->config.given.stateful)
		return "a challenge needs connections to be followed; start with --stateful";
	return NULL;
}

int mitigations_put(struct cuckooflow *engine, struct cuckooflow_mitigation *given, char **message)
{
	struct mitigations *self = &engine->mitigations;
	const size_t place = place_of(self, given->id);
	struct mitigation *old = mitigations_find(self, given->id);
	struct cuckooflow_rule row = {given->cells, given->cells_count, given->action,
	                              given->label};
	struct mitigation *made;
	struct rules rule = {0};
	int error;

	row.action.kind = row.action.kind ? row.action.kind : CUCKOOFLOW_ACTION_DROP;
	error = problem_of(engine, given) ? fail(message, -EINVAL, "%s", problem_of(engine, given))
	                                  : compile(engine, &row, &rule, message);
	if (!error && rule.limiting)
		error = fail(message, -EINVAL,
		             "a mitigation lets no connection in, so it cannot "
		             "limit them; put that column in a rule");
	if (error || !rule.list) {
		rules_free(&rule);
		return error;
	}
	made = mitigation_create(given, &rule);
	self->list[place] = made;
	self->count += !old;
	if (!made || (given->challenges && !mitigations_make_challenger(engine)) ||
	    !publish(engine)) {
		self->list[place] = old;
		self->count -= !old;
		mitigation_free(made);
		return conclude(message, -ENOMEM);
	}
	made->given.id = given->id = given->id ? given->id : self->last_id + 1;
	self->last_id = MAX(self->last_id, given->id);
	made->packets += old ? old->packets : 0;
	made->bytes += old ? old->bytes : 0;
	mitigation_free(old);
	self->due = 0;
	return 0;
}

int cuckooflow_mitigate(struct cuckooflow *engine, struct cuckooflow_mitigation *given,
                        char **message)
{
	struct mitigations *self = &engine->mitigations;
	struct mitigation *old;
	size_t by_command = 0;
	int error;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	old = mitigations_find(self, given->id);
	if (old && old->given.incident) /* the id is another instance's */
		old->given.id = ++self->last_id;
	for (size_t i = 0; i < self->count; i++)
		by_command +=
			!self->list[i]->given.incident && self->list[i]->given.id != given->id;
	if (by_command == CUCKOOFLOW_MITIGATIONS_MAX)
		return fail(message, -ENOSPC,
		            "there are 256 mitigations; end some, or move them to a rules file");
	given->incident = 0;
	error = mitigations_put(engine, given, message);
	engine_read_clock(engine);
	if (engine->ageing.started)
		mitigations_expire(engine, engine->ageing.now);
	return error;
}

int cuckooflow_unmitigate(struct cuckooflow *engine, uint32_t id, char **message)
{
	struct mitigations *self = &engine->mitigations;
	const size_t place = place_of(self, id);
	struct mitigation *old = mitigations_find(self, id);

	if (!old)
		return fail(message, -ENOENT,
		            "there is no mitigation %u; see `mitigations` for those in force", id);
	self->list[place] = self->list[--self->count];
	if (!publish(engine)) {
		self->list[self->count++] = self->list[place];
		self->list[place] = old;
		return conclude(message, -ENOMEM);
	}
	mitigation_free(old);
	return conclude(message, 0);
}

void mitigations_expire(struct cuckooflow *engine, uint64_t now)
{
	struct mitigations *self = &engine->mitigations;

	if (now < self->due)
		return;
	self->due = NEVER;
	for (size_t i = self->count; i-- > 0;) {
		struct mitigation *next = self->list[i];

		if (!next->expires_at)
			next->expires_at = deadline_after(now, next->given.ttl);
		if (next->expires_at > now ||
		    cuckooflow_unmitigate(engine, next->given.id, NULL) != 0)
			self->due = MIN(self->due, next->expires_at);
	}
}

const struct cuckooflow_mitigation *cuckooflow_next_mitigation(struct cuckooflow *engine,
                                                               uint32_t after)
{
	struct mitigations *self = &engine->mitigations;
	const struct mitigation *next = NULL;

	for (size_t i = 0; i < self->count; i++) {
		const uint32_t id = self->list[i]->given.id;

		next = id > after && (!next || id < next->given.id) ? self->list[i] : next;
	}
	if (!next)
		return NULL;
	engine_read_clock(engine);
	self->shown = next->given;
	self->shown.action.amount = next->rate;
	self->shown.packets = next->packets;
	self->shown.bytes = next->bytes;
	if (next->given.ttl && next->expires_at)
		self->shown.ttl =
			MAX(next->expires_at, engine->ageing.now + 1) - engine->ageing.now;
	return &self->shown;
}

void mitigations_free(struct mitigations *self)
{
	set_free(self->in_force);
	for (size_t i = 0; i < self->count; i++)
		mitigation_free(self->list[i]);
	rules_free(&self->trusted);
	free(self->challenger);
}
