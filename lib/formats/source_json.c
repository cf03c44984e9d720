/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/source.h"

#include "memory/headroom.h"
#include "text/input.h"

#define OPENING_BYTES_MAX 4096U
#define DOCUMENT_BYTES_MAX ((uint64_t)64 << 20)
/* Jansson holds a whole document, and its memory goes by the values more than by the bytes. */
#define DOCUMENT_VALUES_MAX 4000000U
#define VALUES_BETWEEN_CHECKS 65536U
#define BYTES_OF_A_VALUE 256U
#define NUMBER_SIZE (LINE_BYTES_MAX / ROW_FIELDS_MAX)
#define SPLIT_IT "split it into JSON Lines, with jq -c"

struct document {
	struct line_reader *lines;
	uint64_t bytes;
	size_t values; /* at most: punctuation in strings counts too */
};

/* The size of the white space, comment or byte-order mark that is `offset` bytes ahead. */
static size_t space_at(struct input *input, size_t offset)
{
	if (!input_need(input, offset + 1))
		return 0;
	for (size_t size = 1; input->at[offset] == '#' && size < OPENING_BYTES_MAX; size++) {
		if (!input_need(input, offset + size + 1) ||
		    strchr("\r\n", input->at[offset + size]))
			return size;
	}
	if (input_need(input, offset + 3) && memcmp(input->at + offset, BYTE_ORDER_MARK, 3) == 0)
		return 3;
	return input->at[offset] && strchr(" \t\r\n", input->at[offset]);
}

static int next_token(struct input *input, size_t *offset)
{
	for (size_t size; *offset < OPENING_BYTES_MAX && (size = space_at(input, *offset));)
		*offset += size;
	return input_need(input, *offset + 1) ? input->at[(*offset)++] : EOF;
}

/* The second token tells JSON from a title in brackets. */
int source_json_opening(struct source *source)
{
	size_t offset = 0;
	int first = next_token(source->lines.input, &offset);
	int second = first == '{' || first == '[' ? next_token(source->lines.input, &offset) : 0;

	return second == '"' || (first == '[' && (second == '{' || second == ']')) ? first : 0;
}

/* Stops after each closing bracket, so that Jansson never holds a part of the next value. */
static size_t give_bytes(void *buffer, size_t size, void *context)
{
	struct document *document = context;
	struct line_reader *lines = document->lines;
	const size_t checks = document->values / VALUES_BETWEEN_CHECKS;
	uint8_t *to = buffer;
	size_t count = 0;
	uint8_t byte = 0;

	while (count < size && byte != '}' && byte != ']' && input_need(lines->input, 1)) {
		byte = to[count++] = *lines->input->at++;
		lines->number += byte == '\n';
		document->values += byte == ',' || byte == '{' || byte == '[';
	}
	document->bytes += count;
	lines->bytes += count;
	if (document->bytes > DOCUMENT_BYTES_MAX || document->values > DOCUMENT_VALUES_MAX)
		give_up_at(
			&lines->at,
			"this JSON document has more than 64 MiB or 4 million values; " SPLIT_IT);
	if (document->values / VALUES_BETWEEN_CHECKS > checks &&
	    !memory_has_room((size_t)VALUES_BETWEEN_CHECKS * BYTES_OF_A_VALUE))
		give_up_at(&lines->at,
		           "out of memory for this JSON document; free some, or " SPLIT_IT);
	return line_reader_may_go_on(lines) ? count : 0;
}

static void refuse_syntax(struct source *source, const json_error_t *error)
{
	source->at->line += error->line > 0 ? (uint32_t)error->line - 1 : 0;
	if (json_error_code(error) == json_error_out_of_memory || !*error->text)
		give_up_at(source->at, NO_MEMORY_FOR_FILE);
	else if (!input_need(source->lines.input, 1) &&
	         json_error_code(error) == json_error_premature_end_of_input)
		give_up_at(source->at, "the JSON is cut short; fetch or copy the whole file again");
	else
		give_up_at(source->at,
		           "this is not valid JSON: %s; mend it, or fetch the whole file again",
		           error->text);
}

json_t *source_next_json(struct source *source, size_t flags)
{
	struct line_reader *lines = &source->lines;
	json_error_t error = {0};
	json_t *value;

	lines->number += lines->number == 0;
	for (size_t size; (size = space_at(lines->input, 0)) && line_reader_may_go_on(lines);) {
		lines->number += *lines->input->at == '\n';
		lines->input->at += size;
		lines->bytes += size;
	}
	source->at->line = lines->number;
	if (!line_reader_may_go_on(lines) || input_left(lines->input) == 0)
		return NULL;
	value = json_load_callback(give_bytes, &(struct document){lines},
	                           flags | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
	                           &error);
	line_reader_found_entry(lines);
	if (!value)
		refuse_syntax(source, &error);
	return value;
}

const char *source_json_text(struct source *source, const json_t *value, unsigned slot)
{
	char *number = source->scratch + (size_t)slot * NUMBER_SIZE;

	if (!json_is_number(value))
		return json_is_string(value) ? json_string_value(value) : "";
	snprintf(number, NUMBER_SIZE, "%.15g", json_number_value(value));
	return number;
}
