/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "engine/control.h"

int fail(char **message, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (message && vasprintf(message, format, arguments) < 0)
		*message = NULL;
	va_end(arguments);
	return error;
}

int conclude(char **message, int error)
{
	switch (error) {
	case -ENOSPC:
		return fail(message, error,
		            "the table is full; raise max_flows, or for rte_hash the capacity");
	case -ENOMEM:
		return fail(message, error, OUT_OF_MEMORY);
	case -ENOENT:
		return fail(message, error, "no such flow; a walk shows those there are");
	default:
		if (message)
			*message = NULL;
		return error;
	}
}
