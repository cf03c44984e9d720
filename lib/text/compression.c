/* SPDX-License-Identifier: BSD-3-Clause */
#include "compression.h"

#include <string.h>

#include "text.h"

/* Given a path, some of these refuse a symbolic link, and unzip expands wildcards in it. */
static const struct compression compressions[] = {
	{"\x1f\x8b", "zcat <", "zcat"},
	{"BZh", "bzcat <", "bzcat"},
	{"\xfd\x37zX", "xzcat <", "xzcat"},
	{"\x28\xb5\x2f\xfd", "zstdcat <", "zstdcat"},
	{"\x50\x2a\x4d\x18", "zstdcat <", "zstdcat"}, /* as pzstd starts */
	{"\x04\x22\x4d\x18", "lz4cat <", "lz4cat"},
	{"\x02\x21\x4c\x18", "lz4cat <", "lz4cat"}, /* its legacy format */
	{"PK\x03\x04", "unzip -p /dev/stdin <", "funzip"},
};

const struct compression *compression_of(const void *start, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(compressions); i++) {
		size_t length = strlen(compressions[i].magic);

		if (size >= length && memcmp(start, compressions[i].magic, length) == 0)
			return &compressions[i];
	}
	return NULL;
}
