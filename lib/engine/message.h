/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors as values: the `message` that the public calls give. */
#ifndef ENGINE_MESSAGE_H
#define ENGINE_MESSAGE_H

#include <stddef.h>

#include "text/text.h"

/* Sets `*message`, unless `message` is NULL, and returns `error`. */
int fail(char **message, int error, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same with the usual words for `error`, or with no message for 0. */
int conclude(char **message, int error);

/* Under this soname each has had one size, so any other is unset, or from a newer header. */
#define IS_SIZED(given) ((given)->size == sizeof(*(given)))
#define UNSIZED_PROBLEM "a structure's size is not known to this library; set it to its sizeof"

#endif
