/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "view.h"

#define NAME_SIZE 64
/* Bytes of HTML kept from each end of a value. With bounded lists, this bounds the page. */
#define KEPT_AT_AN_END 200U

struct scope {
	const json_t *value;
	const struct scope *outer;
};

static const char *entity(char character)
{
	switch (character) {
	case '&':
		return "&amp;";
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '"':
		return "&#34;";
	default:
		return NULL;
	}
}

static void write_escaped(FILE *out, const char *at, const char *end)
{
	for (; at < end; at++) {
		if (entity(*at))
			fputs(entity(*at), out);
		else
			fputc(*at, out);
	}
}

static size_t escaped_size(char character)
{
	return entity(character) ? strlen(entity(character)) : 1;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The middle goes, since a path's end tells most. */
static void write_shortened(FILE *out, const char *text, const char *end)
{
	const char *head = text;
	const char *tail = end;

	for (size_t size = 0; head < end && (size < KEPT_AT_AN_END || continues_character(*head));)
		size += escaped_size(*head++);
	for (size_t size = 0; tail > head && (size < KEPT_AT_AN_END || continues_character(*tail));)
		size += escaped_size(*--tail);
	write_escaped(out, text, head);
	if (tail > head)
		fputs("&hellip;", out);
	write_escaped(out, tail, end);
}

static void write_text(FILE *out, const char *text)
{
	char *shown = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&shown, &size);

	if (!memory)
		return;
	write_for_terminal(memory, text);
	if (fclose(memory) == 0)
		write_shortened(out, shown, shown + size);
	free(shown);
}

static const json_t *look_up(const struct scope *scope, char *name)
{
	const json_t *value = NULL;
	const char *member;

	if (strcmp(name, ".") == 0)
		return scope->value;
	for (member = strsep(&name, "."); scope && !value; scope = scope->outer)
		value = json_object_get(scope->value, member);
	while (name)
		value = json_object_get(value, strsep(&name, "."));
	return value;
}

static bool is_present(const json_t *value)
{
	return json_is_true(value) || json_number_value(value) != 0 ||
	       json_string_length(value) > 0 || json_array_size(value) > 0 || json_is_object(value);
}

static void write_value(FILE *out, const struct scope *scope, char *tag)
{
	const json_t *value = look_up(scope, strsep(&tag, "|"));

	if (json_is_string(value))
		write_text(out, json_string_value(value));
	else if (json_is_number(value))
		write_text(out, word_number(tag ? tag : "", json_number_value(value)).text);
}

static const char *find_part(const char *template, const char *name)
{
	char tag[NAME_SIZE + sizeof("{{=}}")];

	snprintf(tag, sizeof(tag), "{{=%s}}", name);
	return strstr(template, tag);
}

static const char *after_tag(const char *tag)
{
	return strstr(tag, "}}") + 2;
}

/* Passes over sections of the same name within this one. */
static const char *find_close(const char *at, const char *name)
{
	const size_t length = strlen(name);

	for (unsigned depth = 1;; at = after_tag(at)) {
		at = strstr(at, "{{");
		if (strncmp(at + 3, name, length) != 0 || at[3 + length] != '}')
			continue;
		depth += strchr("#^?", at[2]) != NULL;
		if (at[2] == '/' && --depth == 0)
			return at;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the template, which is the program's own */
static void expand(FILE *out, const char *template, const char *at, const char *end,
                   const struct scope *scope)
{
	for (const char *open; (open = memmem(at, (size_t)(end - at), "{{", 2));) {
		const char sign = open[2];
		const char *name_at = open + 2 + (strchr("#^?=>&", sign) != NULL);
		char name[NAME_SIZE];

		fwrite(at, 1, (size_t)(open - at), out);
		at = after_tag(open);
		snprintf(name, sizeof(name), "%.*s", (int)(at - 2 - name_at), name_at);
		if (sign == '>') {
			const char *part = after_tag(find_part(template, name));

			expand(out, template, part, find_close(part, name), scope);
		} else if (sign == '&') {
			const char *text = json_string_value(look_up(scope, name));

			if (text)
				write_escaped(out, text, text + strlen(text));
		} else if (strchr("#^?=", sign)) {
			const char *close = find_close(at, name);
			const json_t *value = look_up(scope, name);

			if (sign == (is_present(value) ? '?' : '^'))
				expand(out, template, at, close, scope);
			if (sign == '#' && is_present(value) && !json_is_array(value))
				expand(out, template, at, close, &(struct scope){value, scope});
			for (size_t i = 0; sign == '#' && i < json_array_size(value); i++)
				expand(out, template, at, close,
				       &(struct scope){json_array_get(value, i), scope});
			at = after_tag(close);
		} else {
			write_value(out, scope, name);
		}
	}
	fwrite(at, 1, (size_t)(end - at), out);
}

void template_expand(FILE *out, const char *template, const json_t *values)
{
	expand(out, template, template, template + strlen(template), &(struct scope){values});
}
