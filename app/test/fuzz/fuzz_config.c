/* SPDX-License-Identifier: BSD-3-Clause */
/* --config files, in each mode. Reading the options opens none of the files that they name. */
#include "base/option_parser.h"
#include "support.h"

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static void print_setting(FILE *out, const struct setting *setting)
{
	const char *value = setting->value;
	const char *quote = value && strchr(value, '"') ? "'" : "\"";

	/* A value with both kinds of quote can only have come without any round it. */
	if (value)
		fprintf(out, "%s =%s%s%s\n", setting->name, strchr(value, *quote) ? "" : quote,
		        value, strchr(value, *quote) ? "" : quote);
	else
		fprintf(out, "%s\n", setting->name);
}

static void check_writes_back(const struct config_file *config)
{
	struct memory_file file = memory_file_of("", 0);
	struct problems problems = {0};
	struct config_file again;
	const struct setting *copy;

	fputs("# An empty file would be refused.\n", file.stream);
	for (const struct setting *setting = config->first; setting; setting = setting->next)
		print_setting(file.stream, setting);
	fflush(file.stream);
	config_file_read(&again, file.path, &problems);
	copy = again.first;
	for (const struct setting *setting = config->first; setting; setting = setting->next) {
		require(copy && same_text(setting->name, copy->name));
		require(same_text(setting->value, copy->value));
		copy = copy->next;
	}
	require(!copy && problems.count == 0);
	config_file_free(&again);
	fclose(file.stream);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	char *words[] = {(char[]){"--config"}, file.path, (char[]){"capture"}};

	for (enum mode mode = MODE_PORTS; mode <= MODE_LAST; mode *= 2) {
		struct options options;

		if (options_parse(&options, mode, mode == MODE_REPLAY ? 3 : 2, words) ==
		    EXIT_DONE) {
			require(options.capacity == OPTION_UNSET ||
			        options.capacity <= options.max_flows);
			check_writes_back(&options.settings);
		} else {
			require(has_reported());
		}
		options_free(&options);
	}
	fclose(file.stream);
}
