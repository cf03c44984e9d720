/* SPDX-License-Identifier: BSD-3-Clause */
#include "second_core.h"

#include <sched.h>

#include "eal.h"
#include "text/text.h"

static void *repeat(void *context)
{
	struct second_core *core = context;

	while (!atomic_load(&core->stop))
		core->step(core->context);
	return NULL;
}

static bool move_away(pthread_t thread)
{
	cpu_set_t cpus;
	int own = sched_getcpu();

	if (own < 0 || pthread_getaffinity_np(thread, sizeof(cpus), &cpus) != 0)
		return false;
	CPU_CLR(own, &cpus);
	return pthread_setaffinity_np(thread, sizeof(cpus), &cpus) == 0;
}

bool second_core_start(struct second_core *core, const char *part)
{
	if (eal_start_unpinned(&core->thread, repeat, core)) {
		if (move_away(core->thread))
			return true;
		second_core_stop(core);
	}
	report("skipping %s, which needs a second CPU", part);
	return false;
}

void second_core_stop(struct second_core *core)
{
	atomic_store(&core->stop, true);
	pthread_join(core->thread, NULL);
}
