/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/labels.h"

#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

#define MALLOC_OVERHEAD 16U

struct label {
	size_t holders;
	char text[];
};

/* The table's keys have one size, so a label goes by a digest that nobody can make collide. */
struct label_key {
	uint8_t digest[24];
};

static struct label_key key_of(const char *text)
{
	struct label_key key;
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, strlen(text), (const uint8_t *)text);
	sha256_digest(&hash, sizeof(key.digest), key.digest);
	return key;
}

static size_t bytes_for(const char *text)
{
	return sizeof(struct label) + strlen(text) + 1;
}

int label_set_init(struct label_set *set)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct label_key), sizeof(struct label *), 1024);

	*set = (struct label_set){0};
	config.max_capacity = LABELS_MAX;
	return cuckoo_table_create(&config, &set->table);
}

void label_set_free(struct label_set *set)
{
	struct label **label;
	size_t cursor = 0;

	while (set->table && (label = cuckoo_table_next(set->table, &cursor)))
		free(*label);
	cuckoo_table_destroy(set->table);
}

static struct label *add(struct label_set *set, const struct label_key *key, const char *text)
{
	struct label *label = calloc(1, bytes_for(text));

	if (!label || cuckoo_table_insert(set->table, key, &label, NULL) != 0) {
		free(label);
		return NULL;
	}
	memcpy(label->text, text, strlen(text) + 1);
	set->text_bytes += bytes_for(text) + MALLOC_OVERHEAD;
	return label;
}

const char *label_hold(struct label_set *set, const char *text)
{
	struct label_key key = key_of(text);
	struct label **known = cuckoo_table_lookup(set->table, &key);
	struct label *label = known ? *known : add(set, &key, text);

	if (!label)
		return NULL;
	label->holders++;
	return label->text;
}

void label_drop(struct label_set *set, const char *text)
{
	struct label *label = text ? (struct label *)(text - offsetof(struct label, text)) : NULL;
	struct label_key key;

	if (!label || --label->holders > 0)
		return;
	key = key_of(text);
	cuckoo_table_delete(set->table, &key);
	set->text_bytes -= bytes_for(text) + MALLOC_OVERHEAD;
	free(label);
}

size_t label_set_bytes(const struct label_set *set)
{
	return set->text_bytes + cuckoo_table_stats(set->table).memory_bytes;
}
