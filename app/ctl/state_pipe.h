/* SPDX-License-Identifier: BSD-3-Clause */
/* export-state and import-state: carries the stream between cuckooflow and stdout or stdin. */
#ifndef CTL_STATE_PIPE_H
#define CTL_STATE_PIPE_H

#include "connection.h"

/*
 * Sends the request, and returns once the stream has ended; the reply is then to be read. Reports
 * why it fails.
 */
bool state_pipe(FILE *connection, const json_t *request, bool exports);

#endif
