/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "problems.h"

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

static void PRINTF_LIKE(5, 0) report_at(FILE *out, const char *path, uint32_t line,
                                        const char *kind, const char *format, va_list arguments)
{
	char message[2048];
	char place[16] = "";

	vsnprintf(message, sizeof(message), format, arguments);
	if (line)
		snprintf(place, sizeof(place), ":%u", line);
	if (out)
		write_line(out, "%s%s: %s%s", path, place, kind, message);
	else
		report("%s%s: %s%s", path, place, kind, message);
}

void problem_at(struct problems *problems, const char *path, uint32_t line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (++problems->count <= REPORTED_LINES_MAX)
		report_at(problems->out, path, line, "", format, arguments);
	else if (problems->count == REPORTED_LINES_MAX + 1)
		report_at(problems->out, path, 0, "", "more bad lines follow; mend these first",
		          arguments);
	va_end(arguments);
}

void warn_once_at(const struct problems *problems, bool *warned, const char *path, uint32_t line,
                  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!*warned)
		report_at(problems->out, path, line, "warning: ", format, arguments);
	*warned = true;
	va_end(arguments);
}

bool problem_no_memory(struct problems *problems, const char *path)
{
	problem_at(problems, path, 0, "out of memory; free some, or load a smaller file");
	return false;
}
