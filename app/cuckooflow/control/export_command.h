/* SPDX-License-Identifier: BSD-3-Clause */
/* export-state: the state file's contents, and then the changes, for a standby. */
#ifndef APP_EXPORT_COMMAND_H
#define APP_EXPORT_COMMAND_H

#include "request.h"

json_t *run_export_state(struct request *request);

#endif
