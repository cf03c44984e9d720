/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace command: a line for each packet that the workers' taps copy. */
#ifndef APP_TRACE_COMMAND_H
#define APP_TRACE_COMMAND_H

#include "request.h"

json_t *run_trace(struct request *request);

#endif
