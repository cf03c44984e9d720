/* SPDX-License-Identifier: BSD-3-Clause */
/* Other people's text: checked, trimmed, and made safe for terminals and spreadsheets. */
#include "text.h"

#include <unictype.h>
#include <unistr.h>

bool is_utf8(const char *text, size_t size)
{
	uint8_t bits = 0;

	/* Nearly all is ASCII, which this loop shows in a fraction of the time. */
	for (size_t i = 0; i < size; i++)
		bits |= (uint8_t)text[i];
	return bits < 0x80 || u8_check((const uint8_t *)text, size) == NULL;
}

static bool is_blank(ucs4_t character)
{
	if (character < 0x80)
		return character == ' ' || (character >= '\t' && character <= '\r');
	return uc_is_property_white_space(character) || uc_is_property_zero_width(character);
}

char *trim(char *text)
{
	uint8_t *start = (uint8_t *)text;
	uint8_t *end = start + strlen(text);
	const uint8_t *neighbour;
	ucs4_t character;

	while ((neighbour = u8_next(&character, start)) && is_blank(character))
		start += neighbour - start;
	while ((neighbour = u8_prev(&character, end, start)) && is_blank(character))
		end -= end - neighbour;
	*end = '\0';
	return (char *)start;
}

const char *label_problem(const char *label)
{
	return strlen(label) > LABEL_BYTES_MAX ? "is longer than 255 bytes; shorten it" : NULL;
}

const char *any_label_problem(const char *label)
{
	return is_utf8(label, strlen(label)) ? label_problem(label) : "is not UTF-8; convert it";
}

/* Returns how many bytes of the text it has used. */
static int write_character(FILE *out, const char *text)
{
	ucs4_t character;
	const int size = u8_strmbtouc(&character, (const uint8_t *)text);

	if (size < 0 || character < 0x20 || character == 0x7f) {
		fprintf(out, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	if (uc_is_cntrl(character) || uc_is_property_bidi_control(character))
		fprintf(out, "\\u%04x", character);
	else
		fwrite(text, 1, (size_t)size, out);
	return size;
}

void write_for_terminal(FILE *out, const char *text)
{
	while (*text)
		text += write_character(out, text);
}

static bool needs_formula_guard(const char *text)
{
	ucs4_t first;

	return u8_strmbtouc(&first, (const uint8_t *)text) > 0 &&
	       (strchr("=+-@'", *text) || uc_is_property_white_space(first));
}

void write_csv_field(FILE *out, const char *text, bool is_for_terminal)
{
	const bool is_guarded = needs_formula_guard(text);

	if (!is_guarded && !strpbrk(text, ",;\t\"\r\n") &&
	    !(*text && text[strlen(text) - 1] == ' ')) {
		if (is_for_terminal)
			write_for_terminal(out, text);
		else
			fputs(text, out);
		return;
	}
	fputs(is_guarded ? "\"'" : "\"", out);
	while (*text) {
		if (*text == '"')
			fputc('"', out);
		if (is_for_terminal)
			text += write_character(out, text);
		else
			fputc(*text++, out);
	}
	fputc('"', out);
}

const char *strip_formula_guard(const char *field)
{
	return field[0] == '\'' && needs_formula_guard(field + 1) ? field + 1 : field;
}
