/* SPDX-License-Identifier: BSD-3-Clause */
#include "service.h"

#include <systemd/sd-daemon.h>

#include "base/clock.h"

#define FEEDINGS_A_PERIOD 4U

void service_ready(struct service *service)
{
	if (sd_watchdog_enabled(false, &service->watchdog_period) <= 0)
		service->watchdog_period = 0;
	sd_notify(false, "READY=1");
}

static uint64_t cycles_of(const struct worker *worker)
{
	return worker->busy_cycles + worker->idle_cycles;
}

void service_poll(struct service *service, const struct workers *workers)
{
	if (service->watchdog_period == 0 ||
	    live_clock() - service->fed_at < service->watchdog_period / FEEDINGS_A_PERIOD)
		return;
	for (unsigned i = 0; i < workers->count; i++) {
		if (cycles_of(&workers->list[i]) == service->cycles[i])
			return;
	}
	for (unsigned i = 0; i < workers->count; i++)
		service->cycles[i] = cycles_of(&workers->list[i]);
	service->fed_at = live_clock();
	sd_notify(false, "WATCHDOG=1");
}

void service_stopping(void)
{
	sd_notify(false, "STOPPING=1");
}
