/* SPDX-License-Identifier: BSD-3-Clause */
#include "eal.h"

#include <getopt.h>
#include <sched.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "text/text.h"

static cpu_set_t allowed_cpus;

bool eal_start(void)
{
	/*
	 * The EAL wants arguments that it may write to. Its heap is for rte_hash, which takes
	 * 4 bytes a key from there, whatever heap it is given.
	 */
	static char words[][24] = {"cuckooflow-bench",  "--no-huge",   "-m256",
	                           "--no-pci",          "--no-shconf", "--no-telemetry",
	                           "--log-level=error", "--lcores"};
	static char lcores[24];
	char *arguments[ARRAY_SIZE(words) + 2] = {0};
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		arguments[count++] = words[i];
	snprintf(lcores, sizeof(lcores), "0@%d", sched_getcpu());
	arguments[count++] = lcores;

	sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus);
	optind = 0; /* it shares getopt's state with main() */
	if (rte_eal_init(count, arguments) >= 0)
		return true;
	report("DPDK did not start: %s; its own messages above say more", rte_strerror(rte_errno));
	return false;
}

bool eal_start_unpinned(pthread_t *thread, void *(*run)(void *context), void *context)
{
	if (pthread_create(thread, NULL, run, context) != 0)
		return false;
	pthread_setaffinity_np(*thread, sizeof(allowed_cpus), &allowed_cpus);
	return true;
}
