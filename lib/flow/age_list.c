/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/age_list.h"

/* Both are 0 for an entry that is not in the list, and for its only one. */
struct links {
	uint32_t older;
	uint32_t newer;
};

static uint32_t name_of(enum ip_family family, uint32_t number)
{
	return number * FAMILY_COUNT + family + 1;
}

static struct links *links_of(struct age_list *list, uint32_t name)
{
	return sparse_array_make(&list->links[(name - 1) % FAMILY_COUNT],
	                         (name - 1) / FAMILY_COUNT);
}

bool age_list_init(struct age_list *list, size_t limit)
{
	return sparse_array_init(&list->links[FAMILY_IPV4], sizeof(struct links), limit) &&
	       sparse_array_init(&list->links[FAMILY_IPV6], sizeof(struct links), limit);
}

void age_list_free(struct age_list *list)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		sparse_array_free(&list->links[family]);
}

size_t age_list_bytes(const struct age_list *list)
{
	return list->links[FAMILY_IPV4].bytes + list->links[FAMILY_IPV6].bytes;
}

void age_list_append(struct age_list *list, enum ip_family family, uint32_t number)
{
	uint32_t name = name_of(family, number);
	struct links *links = links_of(list, name);

	if (!links)
		return;
	*links = (struct links){.older = list->newest};
	*(list->newest ? &links_of(list, list->newest)->newer : &list->oldest) = name;
	list->newest = name;
}

void age_list_remove(struct age_list *list, enum ip_family family, uint32_t number)
{
	uint32_t name = name_of(family, number);
	struct links *links = links_of(list, name);

	if (!links || (!links->older && list->oldest != name))
		return;
	*(links->older ? &links_of(list, links->older)->newer : &list->oldest) = links->newer;
	*(links->newer ? &links_of(list, links->newer)->older : &list->newest) = links->older;
	*links = (struct links){0};
}

bool age_list_pop(struct age_list *list, enum ip_family *family, uint32_t *number)
{
	if (!list->oldest)
		return false;
	*family = (list->oldest - 1) % FAMILY_COUNT;
	*number = (list->oldest - 1) / FAMILY_COUNT;
	age_list_remove(list, *family, *number);
	return true;
}
