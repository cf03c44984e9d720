/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "view.h"

#define TAG_SIZE 64
/* Bytes of HTML kept from each end of a value. With bounded lists, this bounds the page. */
#define KEPT_AT_AN_END 200U

struct scope {
	json_t *value;
	const struct scope *outer;
	bool is_first;
};

static const char *entity(char character)
{
	static const char *const entities[UINT8_MAX + 1] = {
		['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&#34;"};

	return entities[(uint8_t)character];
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

static json_t *look_up(const struct scope *scope, char *path)
{
	json_t *value = NULL;
	const char *name;

	if (strcmp(path, ".") == 0)
		return scope->value;
	if (strcmp(path, "@first") == 0)
		return json_boolean(scope->is_first);
	for (name = strsep(&path, "."); scope && !value; scope = scope->outer)
		value = json_object_get(scope->value, name);
	while ((name = strsep(&path, ".")))
		value = json_is_array(value) ? json_array_get(value, strtoul(name, NULL, 10))
		                             : json_object_get(value, name);
	return value;
}

/* Returns a new reference. */
static json_t *calculate(const struct scope *scope, char *expression)
{
	const char sign = expression[strcspn(expression, "=+/")];
	json_t *left = look_up(scope, strsep(&expression, "=+/"));
	const double number = json_number_value(left);

	if (sign == '=')
		return json_boolean(json_is_string(left)
		                            ? strcmp(json_string_value(left), expression) == 0
		                            : number == strtod(expression, NULL));
	if (sign == '+')
		return json_real(number + json_number_value(look_up(scope, expression)));
	if (sign == '/')
		return json_real(share_of(number, json_number_value(look_up(scope, expression))));
	return json_incref(left);
}

static json_t *evaluate(const struct expansion *self, const struct scope *scope, char *tag)
{
	json_auto_t *value = calculate(scope, strsep(&tag, "|"));

	return tag ? self->apply_view(tag, value, self->values) : json_incref(value);
}

static bool is_present(const json_t *value)
{
	return json_is_true(value) || json_number_value(value) != 0 ||
	       json_string_length(value) > 0 || json_array_size(value) > 0 || json_is_object(value);
}

static const char *after_tag(const char *tag)
{
	return strstr(tag, "}}") + 2;
}

/* Passes over the sections within this one. */
static const char *find_close(const char *at)
{
	for (unsigned depth = 1;; at = after_tag(at)) {
		at = strstr(at, "{{");
		depth += strchr("#^?", at[2]) != NULL;
		if (at[2] == '/' && --depth == 0)
			return at;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the template, which is the program's own */
static void expand(const struct expansion *self, const char *at, const char *end,
                   const struct scope *scope)
{
	for (const char *open; (open = memmem(at, (size_t)(end - at), "{{", 2));) {
		const char sign = open[2];
		const char *name = open + 2 + (strchr("#^?=>&", sign) != NULL);
		const char *inside = after_tag(open);
		json_auto_t *value = NULL;
		char tag[TAG_SIZE];

		fwrite(at, 1, (size_t)(open - at), self->out);
		snprintf(tag, sizeof(tag), sign == '>' ? "{{=%.*s}}" : "%.*s",
		         (int)(inside - 2 - name), name);
		if (sign == '>') {
			const char *part = after_tag(strstr(self->template, tag));

			expand(self, part, find_close(part), scope);
		} else {
			value = evaluate(self, scope, tag);
		}
		if (strchr("#^?=", sign)) {
			const char *close = find_close(inside);

			if (sign == (is_present(value) ? '?' : '^'))
				expand(self, inside, close, scope);
			if (sign == '#' && is_present(value) && !json_is_array(value))
				expand(self, inside, close, &(struct scope){value, scope});
			for (size_t i = 0; sign == '#' && i < json_array_size(value); i++)
				expand(self, inside, close,
				       &(struct scope){json_array_get(value, i), scope, i == 0});
			inside = after_tag(close);
		} else if (json_is_number(value)) {
			fputs(word_number("", json_number_value(value)).text, self->out);
		} else if (json_is_string(value)) {
			const char *text = json_string_value(value);

			if (sign == '&')
				write_escaped(self->out, text, text + strlen(text));
			else
				write_text(self->out, text);
		}
		at = inside;
	}
	fwrite(at, 1, (size_t)(end - at), self->out);
}

void template_expand(const struct expansion *self)
{
	expand(self, self->template, strchr(self->template, '\0'), &(struct scope){self->values});
}
