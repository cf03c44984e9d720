/* SPDX-License-Identifier: BSD-3-Clause */
/* --ipfix: when to connect, when to send templates, and how fast to send records. */
#ifndef APP_COLLECTOR_H
#define APP_COLLECTOR_H

#include "destination.h"

/* Looks the host up, but sends nothing. NULL, having reported why, on failure. */
struct destination *collector_open(const char *url, struct key_options key_options);

#endif
