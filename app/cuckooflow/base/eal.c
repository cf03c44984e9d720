/* SPDX-License-Identifier: BSD-3-Clause */
#include "eal.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "text/text.h"

#define PRIVATE_HEAP_MEGABYTES 160U
#define EAL_OWN_MEGABYTES 256U /* its drivers, threads and tables */

static bool running;

/* The EAL has few error numbers for many causes, so each message names the likely ones. */
static int explain_failure(int error)
{
	bool is_root = geteuid() == 0;

	if (error == EINVAL) {
		report("DPDK refused the EAL options, as it says above; correct them%s",
		       is_root ? ""
		               : ". As an ordinary user, also set XDG_RUNTIME_DIR to a directory "
		                 "that you can write, and bind NICs to vfio-pci, or else run as "
		                 "root");
		return EXIT_USAGE;
	}
	if (error == EACCES || error == ENOMEM)
		report("DPDK got no memory; reserve hugepages with dpdk-hugepages.py --setup 1G%s, "
		       "or try without: --no-huge -m 512",
		       is_root ? "" : " and make /dev/hugepages writable for this user");
	else
		report("DPDK could not start, as it says above; if another instance is running, "
		       "give this one its own --file-prefix");
	return EXIT_FAILED;
}

int eal_start(int count, char *words[])
{
	int saved_stdout = dup(STDOUT_FILENO);
	int error;

	/* The EAL prints its usage on stdout, which may be carrying records. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	running = rte_eal_init(count, words) >= 0;
	error = rte_errno;
	fflush(stdout);
	dup2(saved_stdout, STDOUT_FILENO);
	close(saved_stdout);

	return running ? EXIT_DONE : explain_failure(error);
}

/* Under a limit on its address space, the EAL may abort and not fail. */
static bool has_room_for_eal(uint64_t heap_megabytes)
{
	size_t size = (heap_megabytes + EAL_OWN_MEGABYTES) << 20;
	void *trial = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (trial != MAP_FAILED)
		return munmap(trial, size) == 0;
	report("out of memory; free some, or raise ulimit -v: DPDK needs %zu MB of address space",
	       size >> 20);
	return false;
}

bool eal_start_if_needed(const struct options *options)
{
	/* The tables have heaps of ours, but rte_hash takes 8 bytes a flow from the EAL's. */
	uint64_t megabytes = PRIVATE_HEAP_MEGABYTES +
	                     (options->table == TABLE_RTE_HASH ? options->max_flows * 8 >> 20 : 0);
	char line[160];
	char *words[16];
	char *rest = line;
	int count = 0;
	cpu_set_t cpus;

	if (options->table != TABLE_RTE_HASH && !options->rules && options->blocklists.count == 0)
		return true;
	if (!has_room_for_eal(megabytes))
		return false;
	snprintf(line, sizeof(line),
	         "cuckooflow --no-huge --no-pci --no-shconf --no-telemetry --log-level=*:critical "
	         "-m %u --lcores 0@%d",
	         (unsigned)megabytes, sched_getcpu());
	while (rest)
		words[count++] = strsep(&rest, " ");
	words[count] = NULL;

	/* The EAL pins this thread, which would make replays queue for one CPU. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	running = rte_eal_init(count, words) >= 0;
	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (!running)
		report("DPDK could not start: %s; check the limits on memory and open files",
		       rte_strerror(rte_errno));
	return running;
}

void eal_stop(void)
{
	if (running)
		rte_eal_cleanup();
	running = false;
}
