/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

void write_for_terminal(FILE *out, const char *text)
{
	const char *end = text + strlen(text);

	while (text < end) {
		ucs4_t character;
		int size = u8_mbtoucr(&character, (const uint8_t *)text, (size_t)(end - text));

		if (size < 0 || character < 0x20 || character == 0x7f) {
			size = 1;
			fprintf(out, "\\x%02x", (unsigned char)*text);
		} else if (uc_is_cntrl(character) || uc_is_property_bidi_control(character)) {
			fprintf(out, "\\u%04x", character);
		} else {
			fwrite(text, 1, (size_t)size, out);
		}
		text += size;
	}
}

static bool needs_formula_guard(const char *text)
{
	ucs4_t first;

	return u8_strmbtouc(&first, (const uint8_t *)text) > 0 &&
	       (strchr("=+-@'", *text) || uc_is_property_white_space(first));
}

void write_for_csv(FILE *out, const char *text)
{
	size_t length = strlen(text);

	if (needs_formula_guard(text)) {
		fputs("\"'", out);
		for (; *text; text++) {
			if (*text == '"')
				fputc('"', out);
			fputc(*text, out);
		}
		fputc('"', out);
	} else if (strpbrk(text, ",;\t\"\r\n") || (length > 0 && text[length - 1] == ' ')) {
		csv_fwrite(out, text, length);
	} else {
		fputs(text, out);
	}
}

void write_csv_field(FILE *out, const char *text, bool is_for_terminal)
{
	char *field = NULL;
	size_t size;
	FILE *buffer;

	if (!is_for_terminal) {
		write_for_csv(out, text);
		return;
	}
	buffer = open_memstream(&field, &size);
	if (!buffer)
		return;
	write_for_csv(buffer, text);
	if (fclose(buffer) == 0)
		write_for_terminal(out, field);
	free(field);
}

const char *strip_formula_guard(const char *field)
{
	return field[0] == '\'' && needs_formula_guard(field + 1) ? field + 1 : field;
}
