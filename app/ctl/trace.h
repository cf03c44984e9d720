/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace command: shows or saves packets until there are enough, or it is interrupted. */
#ifndef CTL_TRACE_H
#define CTL_TRACE_H

#include <stdio.h>

#include "invocation.h"

/* Returns the exit status. */
int trace(const struct invocation *invocation, FILE *connection);

#endif
