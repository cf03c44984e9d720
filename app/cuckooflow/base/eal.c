/* SPDX-License-Identifier: BSD-3-Clause */
#include "eal.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_malloc.h>

#include "text/text.h"

static bool running;
static bool starting;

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

/* From 25.11 the EAL itself exits on an unknown option, with a status that systemd retries. */
static void explain_exit(int status, void *argument __rte_unused)
{
	if (starting && status < 0)
		_exit(explain_failure(EINVAL));
}

int eal_start(int count, char *words[])
{
	int saved_stdout = dup(STDOUT_FILENO);
	int error;

	/* The EAL prints its usage on stdout, which may be carrying records. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	on_exit(explain_exit, NULL);
	starting = true;
	running = rte_eal_init(count, words) >= 0;
	starting = false;
	error = rte_errno;
	fflush(stdout);
	dup2(saved_stdout, STDOUT_FILENO);
	close(saved_stdout);

	return running ? EXIT_DONE : explain_failure(error);
}

bool eal_start_if_needed(const struct options *options)
{
	const struct cuckooflow_config config = {sizeof(config), .table = options->table,
	                                         .max_flows = options->max_flows};
	char *message;

	if (running || (options->table != CUCKOOFLOW_TABLE_RTE_HASH &&
	                options->blocklists.count + options->lists.count == 0))
		return true;
	running = cuckooflow_start_dpdk(&config, &message) == 0;
	report_lines(message);
	return running;
}

void *eal_allocate(size_t size)
{
	void *memory = rte_zmalloc(NULL, size, RTE_CACHE_LINE_SIZE);

	if (!memory)
		report("DPDK's memory is used up; provide more hugepages, or under --no-huge a "
		       "larger -m");
	return memory;
}

void eal_stop(void)
{
	if (running)
		rte_eal_cleanup();
	running = false;
}
