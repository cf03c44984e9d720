/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/source.h"

#include <string.h>

#include "memory/headroom.h"
#include "text/input.h"

#define OPENING_BYTES_MAX 4096U
#define DOCUMENT_BYTES_MAX ((uint64_t)64 << 20)
/* Jansson holds a whole document, and its memory goes by the values more than by the bytes. */
#define DOCUMENT_VALUES_MAX 4000000U
#define VALUES_BETWEEN_CHECKS 65536U
#define BYTES_OF_A_VALUE 256U

struct document {
	struct line_reader *lines;
	uint64_t bytes;
	size_t values; /* at most: punctuation in strings counts too */
	size_t values_checked;
	const char *problem;
};

static size_t comment_at(struct input *input, size_t offset)
{
	for (size_t size = 1; size < OPENING_BYTES_MAX; size++) {
		if (!input_need(input, offset + size + 1) ||
		    strchr("\r\n", input->at[offset + size]))
			return size;
	}
	return 0;
}

/* The size of the white space, comment or byte-order mark that is `offset` bytes ahead. */
static size_t space_at(struct input *input, size_t offset)
{
	if (!input_need(input, offset + 1))
		return 0;
	if (input->at[offset] == '#')
		return comment_at(input, offset);
	if (input->at[offset] && strchr(" \t\r\n", input->at[offset]))
		return 1;
	return input_need(input, offset + 3) && memcmp(input->at + offset, BYTE_ORDER_MARK, 3) == 0
	               ? 3
	               : 0;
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

static const char *size_problem(struct document *document)
{
	if (document->bytes > DOCUMENT_BYTES_MAX || document->values > DOCUMENT_VALUES_MAX)
		return "this JSON document has more than 64 MiB or 4 million values; split it into "
		       "JSON Lines, with jq -c";
	if (document->values - document->values_checked >= VALUES_BETWEEN_CHECKS) {
		document->values_checked = document->values;
		if (!memory_has_room((size_t)VALUES_BETWEEN_CHECKS * BYTES_OF_A_VALUE))
			return "out of memory for this JSON document; free some, or split it into "
			       "JSON Lines, with jq -c";
	}
	return line_reader_size_problem(document->lines);
}

/* Stops after each closing bracket, so that Jansson never holds a part of the next value. */
static size_t give_bytes(void *buffer, size_t size, void *context)
{
	struct document *document = context;
	struct line_reader *lines = document->lines;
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
	document->problem = size_problem(document);
	return document->problem ? 0 : count;
}

static void skip_space(struct document *document)
{
	struct line_reader *lines = document->lines;

	for (size_t size; !document->problem && (size = space_at(lines->input, 0));) {
		lines->number += *lines->input->at == '\n';
		lines->input->at += size;
		lines->bytes += size;
		document->problem = line_reader_size_problem(lines);
	}
}

static void report_syntax(struct source *source, const json_error_t *error)
{
	source->at.line += error->line > 0 ? (uint32_t)error->line - 1 : 0;
	if (json_error_code(error) == json_error_out_of_memory || !*error->text)
		problem_no_memory(source->at.problems, source->at.path);
	else if (!input_need(source->lines.input, 1) &&
	         json_error_code(error) == json_error_premature_end_of_input)
		refuse_at(&source->at, "the JSON is cut short; fetch or copy the whole file again");
	else
		refuse_at(&source->at,
		          "this is not valid JSON: %s; mend it, or fetch the whole file again",
		          error->text);
}

json_t *source_next_json(struct source *source, size_t flags)
{
	struct line_reader *lines = &source->lines;
	struct document document = {lines};
	json_error_t error = {0};
	json_t *value = NULL;
	bool at_end;

	if (line_reader_has_given_up(lines))
		return NULL;
	lines->past_opening = true;
	lines->number += lines->number == 0;
	skip_space(&document);
	source->at.line = lines->number;
	at_end = !input_need(lines->input, 1);
	if (!at_end && !document.problem)
		value = json_load_callback(give_bytes, &document,
		                           flags | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
		                           &error);
	line_reader_found_entry(lines);
	if (value)
		return value;
	lines->gave_up = true;
	if (line_reader_report_failure(lines))
		return NULL;
	if (document.problem)
		refuse_at(&source->at, "%s", document.problem);
	else if (!at_end)
		report_syntax(source, &error);
	else
		lines->gave_up = false;
	return NULL;
}
