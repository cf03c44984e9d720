/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void PRINTF_LIKE(3, 0)
	write_with_name(FILE *out, const char *name, const char *format, va_list arguments)
{
	char message[4096];

	vsnprintf(message, sizeof(message), format, arguments);
	flockfile(out);
	if (name)
		fprintf(out, "%s: ", name);
	write_for_terminal(out, message);
	fputc('\n', out);
	funlockfile(out);
}

void write_line(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_with_name(out, NULL, format, arguments);
	va_end(arguments);
}

void report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_with_name(stderr, program_invocation_short_name, format, arguments);
	va_end(arguments);
}

void report_lines(char *lines)
{
	for (char *rest = lines; rest && *rest;)
		report("%s", strsep(&rest, "\n"));
	free(lines);
}
