/* SPDX-License-Identifier: BSD-3-Clause */
/* import-state: merges what export-state has written into the running instance. */
#ifndef APP_IMPORT_COMMAND_H
#define APP_IMPORT_COMMAND_H

#include "request.h"

json_t *run_import_state(struct request *request);

#endif
