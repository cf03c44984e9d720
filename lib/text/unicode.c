/* SPDX-License-Identifier: BSD-3-Clause */
#include "text.h"

#include <string.h>
#include <unictype.h>
#include <unistr.h>

bool is_utf8(const char *text, size_t size)
{
	return u8_check((const uint8_t *)text, size) == NULL;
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
