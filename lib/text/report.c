/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "problems.h"

#define MORE " and more"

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

static void PRINTF_LIKE(3, 0)
	report_at(const struct place *at, const char *kind, const char *format, va_list arguments)
{
	char message[2048];
	char line[16] = "";

	vsnprintf(message, sizeof(message), format, arguments);
	if (at->line)
		snprintf(line, sizeof(line), ":%u", at->line);
	if (at->problems->out)
		write_line(at->problems->out, "%s%s: %s%s", at->path, line, kind, message);
	else
		report("%s%s: %s%s", at->path, line, kind, message);
}

bool refuse_at(const struct place *at, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (++at->problems->count <= REPORTED_LINES_MAX)
		report_at(at, "", format, arguments);
	else if (at->problems->count == REPORTED_LINES_MAX + 1)
		report_at(&(struct place){at->problems, at->path}, "",
		          "more bad lines follow; mend these first", arguments);
	va_end(arguments);
	return false;
}

void warn_once(struct place *at, const char *format, ...)
{
	va_list arguments;
	size_t i = 0;

	while (at->warnings[i] && at->warnings[i] != format && i < ARRAY_SIZE(at->warnings) - 1)
		i++;
	va_start(arguments, format);
	if (at->warnings[i] != format)
		report_at(at, "warning: ", format, arguments);
	va_end(arguments);
	at->warnings[i] = format;
}

void list_text_add(char list[LIST_TEXT_SIZE], const char *item)
{
	const size_t used = strlen(list);

	if (used >= strlen(MORE) && strcmp(list + used - strlen(MORE), MORE) == 0)
		return;
	if (used + strlen(item) + sizeof(", " MORE) > LIST_TEXT_SIZE)
		stpcpy(list + used, MORE);
	else
		stpcpy(stpcpy(list + used, used ? ", " : ""), item);
}
