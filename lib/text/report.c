/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <errno.h>

void report_to(FILE *out, const char *format, ...)
{
	char message[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	flockfile(out);
	fprintf(out, "%s: ", program_invocation_short_name);
	write_for_terminal(out, message);
	fputc('\n', out);
	funlockfile(out);
}
