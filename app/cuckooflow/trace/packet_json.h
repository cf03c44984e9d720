/* SPDX-License-Identifier: BSD-3-Clause */
/* A traced packet as the control socket gives it. */
#ifndef APP_TRACE_PACKET_JSON_H
#define APP_TRACE_PACKET_JSON_H

#include "instance/instance.h"
#include "reason.h"
#include "tracer.h"

/* NULL when out of memory. */
json_t *traced_packet_to_json(const struct instance *instance, const struct traced_packet *packet,
                              const struct reason *reason);
/* The members of its event. */
json_t *drop_to_json(const struct instance *instance, const struct cuckooflow_drop *drop,
                     const struct reason *reason);

#endif
