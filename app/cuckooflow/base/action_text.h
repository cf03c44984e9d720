/* SPDX-License-Identifier: BSD-3-Clause */
/* An action as an argument of printf() or json_pack(). */
#ifndef APP_ACTION_TEXT_H
#define APP_ACTION_TEXT_H

#include <cuckooflow.h>

/* The text lasts until the end of the enclosing block. */
#define ACTION_TEXT(action) cuckooflow_action_format((char[CUCKOOFLOW_ACTION_TEXT_SIZE]){0}, action)

#endif
