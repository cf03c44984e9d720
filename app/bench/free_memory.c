/* SPDX-License-Identifier: BSD-3-Clause */
#include "free_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEMINFO "/proc/meminfo"

/* The number after `label` at the start of a line, or 0 if there is none. */
static double read_amount(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	double amount = 0;
	char line[128];

	if (!file)
		return 0;
	while (amount == 0 && fgets(line, sizeof(line), file)) {
		if (strncmp(line, label, strlen(label)) == 0)
			amount = strtod(line + strlen(label), NULL);
	}
	fclose(file);
	return amount;
}

double memory_available(void)
{
	double machine = 1024 * read_amount(MEMINFO, "MemAvailable:");
	double container = read_amount("/sys/fs/cgroup/memory.max", "");

	return fmin(machine > 0 ? machine : INFINITY, container > 0 ? container : INFINITY);
}

double hugepage_memory_available(void)
{
	return 1024 * read_amount(MEMINFO, "Hugepagesize:") *
	       read_amount(MEMINFO, "HugePages_Free:");
}
