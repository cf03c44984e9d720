/* SPDX-License-Identifier: BSD-3-Clause */
/* --config: options as lines of name = value. */
#include <ctype.h>
#include <stdlib.h>

#include "option_table.h"
#include "text/line_reader.h"

#define CONFIG_LINES_MAX 10000U

struct config {
	struct options *options;
	const bool *given;
	struct problems problems;
	uint32_t set_on_line[OPTION_ROWS_MAX];
	struct options unused; /* takes the settings that are only checked */
};

static bool is_comment_or_empty(const char *text)
{
	return *text == '\0' || *text == '#' || *text == ';';
}

/* Returns NULL if a quote is left open, or more than a comment follows it. */
static char *read_value(char *text)
{
	char *value = trim(text);
	char *end;

	if (*value == '"' || *value == '\'') {
		end = strchr(value + 1, *value);
		if (!end || !is_comment_or_empty(trim(end + 1)))
			return NULL;
		*end = '\0';
		return value + 1;
	}
	/* A comment starts only after a space, so that a path may have a # in it. */
	for (end = text; *end && !(isblank((unsigned char)*end) && is_comment_or_empty(end + 1));)
		end++;
	*end = '\0';
	return trim(text);
}

bool config_split(char *line, const char **name, const char **value)
{
	char *end = line + strcspn(line, "=#;");
	bool has_value = *end == '=';

	*end = '\0';
	*name = trim(line);
	if (strncmp(*name, "--", 2) == 0) /* as pasted from a command line */
		*name += 2;
	*value = has_value ? read_value(end + 1) : NULL;
	return !has_value || *value;
}

/* Returns NULL, or what is wrong with the value. */
static const char *store(const struct option *option, const char *value, struct options *options)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

	if (option->argument || !value)
		return option_store(option, value, options);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(value, words[i]) == 0)
			return i % 2 ? option_store(option, value, options) : NULL;
	}
	return "is neither true nor false; give one of them";
}

static bool is_used(const struct option *option, enum mode mode, const bool given[])
{
	const struct option *mask = option_named("portmask");
	const struct option *list = option_named("portlist");

	/* These two say the same thing, so either on the command line replaces both. */
	if (option == mask || option == list
	            ? given[mask - option_table] || given[list - option_table]
	            : given[option - option_table])
		return false;
	/* `check` takes the settings of every mode, so that it vouches for them together. */
	if (mode == MODE_CHECK)
		return true;
	/* Trying the live config must not overwrite or add to what the real run has written. */
	return option->modes & mode && (mode == MODE_PORTS || !option->is_output);
}

static void take_line(struct config *config, char *text, struct place *at)
{
	struct options *options = config->options;
	const char *problem;
	const char *value;
	const char *name;
	const bool is_split = config_split(text, &name, &value);
	const struct option *option = option_named(name);
	const ptrdiff_t row = option ? option - option_table : 0;

	if (!is_split) {
		refuse_at(at, "the quotes do not enclose the value; write %s = \"value\"", name);
	} else if (!option) {
		refuse_at(at,
		          "'%s' is not an option; write name = value, with a name from "
		          "cuckooflow --help, and keep EAL options on the command line",
		          name);
	} else if (option == option_named("config")) {
		refuse_at(at, "one file cannot name another; join them");
	} else if (option->argument && !value) {
		refuse_at(at, "%s needs a value; write %s = %s", name, name, option->argument);
	} else if (config->set_on_line[row] && option->kind < FILES) {
		refuse_at(at, "%s is set on line %u too; keep one", name, config->set_on_line[row]);
	} else {
		config->set_on_line[row] = at->line;
		problem = store(option, value,
		                is_used(option, options->mode, config->given) ? options
		                                                              : &config->unused);
		if (problem)
			refuse_at(at, "%s '%s' %s", name, value, problem);
		else if (option->modes & options->mode & MODE_REPLAY && option->is_output &&
		         !config->given[row])
			warn_once(at,
			          "replay uses no output of a config file; to get this one, give "
			          "--%s on the command line",
			          name);
	}
}

bool config_file_read(struct options *options, const bool given[])
{
	struct config config = {options, given};
	struct line_reader reader;

	if (!line_reader_open(&reader, options->config, NULL, &config.problems))
		return false;
	while (line_reader_next(&reader)) {
		const char *text = trim(reader.text);
		struct config_line *line;

		if (reader.number > CONFIG_LINES_MAX) {
			problem_at(&config.problems, options->config, 0,
			           "the file has more than 10,000 lines; give a file of options");
			break;
		}
		if (is_comment_or_empty(text))
			continue;
		line = malloc(sizeof(*line) + reader.length + 1);
		if (!line) {
			refuse_at(&reader.at, NO_MEMORY_FOR_FILE);
			break;
		}
		line->next = options->config_lines;
		options->config_lines = line;
		take_line(&config, memcpy(line->text, text, strlen(text) + 1), &reader.at);
	}
	line_reader_close(&reader);
	return config.problems.count == 0;
}
