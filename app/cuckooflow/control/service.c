/* SPDX-License-Identifier: BSD-3-Clause */
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "control.h"

#define FEEDINGS_A_PERIOD 4U

static uint64_t watchdog_period; /* 0 if there is no watchdog */
static uint64_t fed_at;
static uint64_t cycles[CUCKOOFLOW_WORKERS_MAX]; /* of each worker, as of then */

void service_ready(void)
{
	if (sd_watchdog_enabled(false, &watchdog_period) <= 0)
		watchdog_period = 0;
	sd_notify(false, "READY=1");
}

static uint64_t cycles_of(const struct worker *worker)
{
	return worker->busy_cycles + worker->idle_cycles;
}

void service_poll(const struct workers *workers)
{
	if (watchdog_period == 0 || live_clock() - fed_at < watchdog_period / FEEDINGS_A_PERIOD)
		return;
	for (unsigned i = 0; i < workers->count; i++) {
		if (cycles_of(&workers->list[i]) == cycles[i])
			return;
	}
	for (unsigned i = 0; i < workers->count; i++)
		cycles[i] = cycles_of(&workers->list[i]);
	fed_at = live_clock();
	sd_notify(false, "WATCHDOG=1");
}

void service_stopping(void)
{
	sd_notify(false, "STOPPING=1");
}
