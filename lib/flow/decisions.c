/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/decisions.h"

#include <errno.h>
#include <nettle/sha2.h>
#include <string.h>

#define MALLOC_OVERHEAD 16U

/* The table's keys have one size, so a label goes by a digest that nobody can make collide. */
struct decision_key {
	union decision_content content;
	uint8_t kind;
	uint8_t label_digest[23];
};

/* A word's number is one more than that of its entry in the table. */
struct decision {
	char *label; /* NULL if it has none */
	size_t holders;
};

bool decisions_init(struct decisions *decisions)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct decision_key), sizeof(struct decision), 1024);

	config.max_capacity = DECISIONS_MAX;
	config.concurrent = true;
	return sparse_array_init(&decisions->contents, sizeof(struct decision_cell),
	                         2 * DECISIONS_MAX + 1) &&
	       cuckoo_table_create(&config, &decisions->table) == 0;
}

void decisions_free(struct decisions *decisions)
{
	struct cuckoo_table *table = decisions->table;
	struct decision *decision;
	size_t cursor = 0;

	while (table && (decision = cuckoo_table_next(table, &cursor)))
		free(decision->label);
	cuckoo_table_destroy(table);
	sparse_array_free(&decisions->contents);
}

/* NULL for a word that needs no storage. */
static struct decision *stored(const struct decisions *decisions, uint32_t word)
{
	void *decision = NULL;

	if (decision_number(word) > 0)
		cuckoo_table_values(decisions->table, decision_number(word) - 1, 1, &decision);
	return decision;
}

static size_t bytes_for(const char *label)
{
	return label ? strlen(label) + 1 + MALLOC_OVERHEAD : 0;
}

static int intern(struct decisions *decisions, const struct decision_key *key, const char *label,
                  uint32_t *word)
{
	struct decision_cell *cell;
	struct decision *decision;
	uint32_t number;
	void *value;
	const int error = store_cuckoo.insert(decisions->table, key, &(struct decision){0},
	                                      DECISIONS_MAX, &value, &number);

	if (error && error != -EEXIST)
		return -ENOMEM;
	decision = value;
	if (!error) {
		cell = sparse_array_clear(&decisions->contents, number + 1, false);
		decision->label = cell && *label ? strdup(label) : NULL;
		if (!cell || (*label && !decision->label)) {
			cuckoo_table_delete_numbered(decisions->table, &number, 1);
			return -ENOMEM;
		}
		cell->content = key->content;
		decisions->label_bytes += bytes_for(decision->label);
		for (unsigned i = 0; key->kind == DECISION_TRANSITION && i < 2; i++)
			decision_hold(decisions, key->content.by_generation[i]);
	}
	decision->holders++;
	*word = (number + 1) << DECISION_NUMBER_SHIFT | key->kind;
	return 0;
}

int decision_make(struct decisions *decisions, struct cuckooflow_action action, const char *label,
                  const struct flow_key *flow, uint32_t *word)
{
	struct decision_key key = {.content.action = action, .kind = decision_kind_of(&action)};
	struct sha256_ctx hash;

	if (*label || action_is_limited(&action)) {
		sha256_init(&hash);
		sha256_update(&hash, action_is_limited(&action) ? sizeof(*flow) : 0,
		              (const uint8_t *)flow);
		sha256_update(&hash, strlen(label), (const uint8_t *)label);
		sha256_digest(&hash, sizeof(key.label_digest), key.label_digest);
	} else if (key.kind != DECISION_OTHER) {
		*word = key.kind;
		return 0;
	}
	return intern(decisions, &key, label, word);
}

int decision_make_transition(struct decisions *decisions, const uint32_t by_generation[2],
                             uint32_t *word)
{
	struct decision_key key = {.kind = DECISION_TRANSITION};

	memcpy(key.content.by_generation, by_generation, sizeof(key.content.by_generation));
	if (by_generation[0] != by_generation[1])
		return intern(decisions, &key, "", word);
	*word = by_generation[0];
	decision_hold(decisions, *word);
	return 0;
}

void decision_hold(struct decisions *decisions, uint32_t word)
{
	struct decision *decision = stored(decisions, word);

	if (decision)
		decision->holders++;
}

/* Returns whether that was the last holder. */
static bool release_one(struct decisions *decisions, uint32_t word)
{
	struct decision *decision = stored(decisions, word);
	uint32_t number = decision_number(word) - 1;

	if (!decision || --decision->holders > 0)
		return false;
	decisions->label_bytes -= bytes_for(decision->label);
	free(decision->label);
	cuckoo_table_delete_numbered(decisions->table, &number, 1);
	return true;
}

void decision_release(struct decisions *decisions, uint32_t word)
{
	if (release_one(decisions, word) && word % DECISION_KINDS == DECISION_TRANSITION) {
		release_one(decisions, decision_in(decisions, word, 0));
		release_one(decisions, decision_in(decisions, word, 1));
	}
}

const char *decision_label(const struct decisions *decisions, uint32_t word)
{
	const struct decision *decision = stored(decisions, word);

	return decision && decision->label ? decision->label : "";
}
