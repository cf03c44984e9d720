/* SPDX-License-Identifier: BSD-3-Clause */
#include "memory/headroom.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#define RESERVE (32U << 20)
#define RESERVE_LEAST (4U << 20) /* a save needs this much */
#define UNLIMITED (UINT64_MAX / 4)

/* The files of a memory controller. The last two are lines of memory.stat. */
static const struct controller {
	const char *name; /* as /proc/self/cgroup has it */
	const char *root;
	const char *limit;
	const char *usage;
	const char *cache[2];
} controllers[] = {
	{"::/",
         "/sys/fs/cgroup",
         "memory.max",
         "memory.current",
         {"active_file ", "inactive_file "}},
	{":memory:/",
         "/sys/fs/cgroup/memory",
         "memory.limit_in_bytes",
         "memory.usage_in_bytes",
         {"total_active_file ", "total_inactive_file "}},
};

static _Thread_local bool reserve_is_open;

void memory_open_reserve(bool open)
{
	reserve_is_open = open;
}

/* The number after `label` at the start of a line. */
static uint64_t read_number(const char *directory, const char *name, const char *label,
                            uint64_t otherwise)
{
	char line[2 * PATH_MAX];
	uint64_t number = otherwise;
	FILE *file;

	snprintf(line, sizeof(line), "%s/%s", directory, name);
	file = fopen(line, "re");
	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, label, strlen(label)) == 0) {
			const char *digits = line + strlen(label);
			char *end;

			number = strtoull(digits, &end, 10);
			number = end > digits ? number : otherwise;
			break;
		}
	}
	if (file)
		fclose(file);
	return number;
}

static uint64_t left_of(uint64_t limit, uint64_t used)
{
	return limit - MIN(limit, used);
}

static uint64_t room_in_rlimit(int resource, const char *label)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
		return UNLIMITED;
	return left_of(limit.rlim_cur, 1024 * read_number("/proc/self", "status", label, 0));
}

/* The kernel drops cached files before it kills, so those do not count. */
static uint64_t room_in_group(const struct controller *controller, const char *group)
{
	uint64_t limit = read_number(group, controller->limit, "", UNLIMITED);

	if (limit >= UNLIMITED)
		return UNLIMITED;
	return left_of(limit,
	               left_of(read_number(group, controller->usage, "", 0),
	                       read_number(group, "memory.stat", controller->cache[0], 0) +
	                               read_number(group, "memory.stat", controller->cache[1], 0)));
}

/* A limit on any group above binds as well. */
static uint64_t room_in_ancestors(const struct controller *controller, const char *path)
{
	uint64_t room = UNLIMITED;
	char group[PATH_MAX];

	snprintf(group, sizeof(group), "%s/%.*s/", controller->root, (int)strcspn(path, "\n"),
	         path);
	for (char *slash; (slash = strrchr(group + strlen(controller->root), '/'));) {
		uint64_t own;

		*slash = '\0';
		own = room_in_group(controller, group);
		room = MIN(room, own);
	}
	return room;
}

static bool cgroups_allow(uint64_t size)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];
	bool allowed = true;

	while (file && allowed && fgets(line, sizeof(line), file)) {
		for (size_t i = 0; allowed && i < sizeof(controllers) / sizeof(*controllers); i++) {
			const char *name = strstr(line, controllers[i].name);

			allowed = !name ||
			          room_in_ancestors(&controllers[i],
			                            name + strlen(controllers[i].name)) >= size;
		}
	}
	if (file)
		fclose(file);
	return allowed;
}

bool memory_has_room(size_t size)
{
	/* A flood asks again for every packet, so a refusal stands for the rest of its second. */
	static _Thread_local time_t refused_at;
	static _Thread_local uint64_t refused;
	uint64_t needed = size + (reserve_is_open ? RESERVE_LEAST : RESERVE);

	if (needed >= refused && time(NULL) == refused_at)
		return false;
	if (room_in_rlimit(RLIMIT_AS, "VmSize:") >= needed &&
	    room_in_rlimit(RLIMIT_DATA, "VmData:") >= needed && cgroups_allow(needed))
		return true;
	refused_at = time(NULL);
	refused = needed;
	return false;
}
