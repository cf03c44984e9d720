/* SPDX-License-Identifier: BSD-3-Clause */
/* A private EAL, for programs that use DPDK's libraries through the engine and have no ports. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#include "engine/control.h"
#include "memory/huge_pages.h"

#define PRIVATE_HEAP_MEGABYTES 160U
#define EAL_OWN_MEGABYTES 256U /* its drivers, threads and tables */

/* Under a limit on its address space, the EAL may abort and not fail. */
static bool has_address_space(size_t megabytes)
{
	void *trial = mmap(NULL, megabytes << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return trial != MAP_FAILED && munmap(trial, megabytes << 20) == 0;
}

/* The EAL logs errors even when it goes on to start, so they are shown only if it does not. */
static int start_eal(size_t heap_megabytes, char **message)
{
	FILE *const usual_log = rte_log_get_stream();
	char *logged = NULL;
	size_t size;
	FILE *log = open_memstream(&logged, &size);
	char line[160];
	char *words[16];
	char *rest = line;
	int count = 0;
	cpu_set_t cpus;
	int error;

	snprintf(line, sizeof(line),
	         "cuckooflow --no-huge --no-pci --no-shconf --no-telemetry --log-level=*:error "
	         "-m %u --lcores 0@%d",
	         (unsigned)heap_megabytes, sched_getcpu());
	while (rest)
		words[count++] = strsep(&rest, " ");
	words[count] = NULL;

	/* The EAL pins this thread, which would make such programs queue for one CPU. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	rte_openlog_stream(log);
	error = rte_eal_init(count, words) < 0 ? -EIO : 0;
	rte_log_set_level_pattern("*", RTE_LOG_CRIT);
	rte_openlog_stream(usual_log);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (log)
		fclose(log);
	if (error)
		fail(message, error,
		     "%sDPDK could not start: %s; mend what it says, and check the limits on "
		     "memory and open files",
		     logged ? logged : "", rte_strerror(rte_errno));
	free(logged);
	return error;
}

int cuckooflow_start_dpdk(const struct cuckooflow_config *given, char **message)
{
	size_t megabytes = PRIVATE_HEAP_MEGABYTES;
	struct engine_config config;
	int error = engine_config_read(&config, given, message);

	if (error || eal_is_running())
		return error;
	/* The tables have heaps of ours, but rte_hash takes 8 bytes a flow from the EAL's. */
	if (given->table == CUCKOOFLOW_TABLE_RTE_HASH)
		megabytes += config.given.max_flows * 8 >> 20;
	if (!has_address_space(megabytes + EAL_OWN_MEGABYTES))
		return fail(message, -ENOMEM,
		            "out of memory; free some, or raise ulimit -v: DPDK needs %zu MB of "
		            "address space",
		            megabytes + EAL_OWN_MEGABYTES);
	return start_eal(megabytes, message);
}
