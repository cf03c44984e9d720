/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/extensions.h"

#include "memory/huge_pages.h"

#define EXTENSIONS_MAX 125000000U

int extensions_init(struct growing_table *extensions)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(void *), sizeof(struct flow_extension), 1024);

	config.max_capacity = EXTENSIONS_MAX;
	config.allocator = transparent_page_allocator;
	return growing_table_init(extensions, config, EXTENSIONS_MAX, CUCKOOFLOW_PREFILTER_OFF);
}

struct flow_extension *extension_write(struct growing_table *extensions, struct flow *flow)
{
	const void *blank = &(struct flow_extension){0};
	const void *key = &flow;
	void *extension;
	uint32_t number;
	int result;

	growing_table_insert(extensions, &key, &blank, 1, &extension, &number, &result);
	flow->extended = extension != NULL;
	return extension;
}

void extension_discard(struct growing_table *extensions, struct flow *flow)
{
	if (flow->extended)
		cuckoo_table_delete(extensions->table, &flow);
	flow->extended = false;
}
