/* SPDX-License-Identifier: BSD-3-Clause */
#include "config_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG_LINES_MAX 10000U

static bool is_comment_or_empty(const char *text)
{
	return *text == '\0' || *text == '#' || *text == ';';
}

/* Only after a space, so that a path may have a # in it. */
static char *without_comment(char *text)
{
	for (char *at = text; *at; at++) {
		if (isblank((unsigned char)*at) && (at[1] == '#' || at[1] == ';')) {
			*at = '\0';
			break;
		}
	}
	return trim(text);
}

/* Returns NULL if a quote is left open, or more than a comment follows it. */
static char *read_value(char *text)
{
	char *value = trim(text);
	char *closing;

	if (*value != '"' && *value != '\'')
		return without_comment(text);
	closing = strchr(value + 1, *value);
	if (!closing || !is_comment_or_empty(trim(closing + 1)))
		return NULL;
	*closing = '\0';
	return value + 1;
}

/* Splits the text into name and value, in place. */
static bool split(struct setting *setting)
{
	char *end = setting->text + strcspn(setting->text, "=#;");
	bool has_value = *end == '=';

	*end = '\0';
	setting->name = trim(setting->text);
	if (strncmp(setting->name, "--", 2) == 0) /* as pasted from a command line */
		setting->name += 2;
	setting->value = has_value ? read_value(end + 1) : NULL;
	return !has_value || setting->value;
}

static struct setting *read_setting(const struct line_reader *reader, const char *text)
{
	size_t size = strlen(text) + 1;
	struct setting *setting = calloc(1, sizeof(*setting) + size);

	if (!setting) {
		problem_no_memory(reader->problems, reader->path);
		return NULL;
	}
	setting->line = reader->number;
	memcpy(setting->text, text, size);
	if (split(setting))
		return setting;
	problem_at(reader->problems, reader->path, reader->number,
	           "the quotes do not enclose the value; write %s = \"value\"", setting->name);
	free(setting);
	return NULL;
}

void config_file_read(struct config_file *file, const char *path, struct problems *problems)
{
	struct setting **end = &file->first;
	struct line_reader reader;

	*end = NULL;
	if (!line_reader_open(&reader, path, problems))
		return;
	while (line_reader_next(&reader)) {
		const char *text = trim(reader.text);

		if (reader.number > CONFIG_LINES_MAX) {
			problem_at(problems, path, 0,
			           "the file has more than 10,000 lines; give a file of options");
			break;
		}
		if (!is_comment_or_empty(text) && (*end = read_setting(&reader, text)))
			end = &(*end)->next;
	}
	line_reader_close(&reader);
}

void config_file_free(struct config_file *file)
{
	while (file->first) {
		struct setting *setting = file->first;

		file->first = setting->next;
		free(setting);
	}
}

bool config_parse_flag(const char *text, bool *is_on)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*is_on = i % 2;
			return true;
		}
	}
	return false;
}
