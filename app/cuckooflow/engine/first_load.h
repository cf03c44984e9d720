/* SPDX-License-Identifier: BSD-3-Clause */
/* Making the flow table, and filling it from the state and the files before workers run. */
#ifndef APP_FIRST_LOAD_H
#define APP_FIRST_LOAD_H

#include "engine.h"

/* Sets up the engine's table and keeper. Reports why, if it fails. */
bool first_load(struct engine *engine, struct record_sink records);

#endif
