/* SPDX-License-Identifier: BSD-3-Clause */
/* --config files, in each mode. Reading the options opens none of the files that they name. */
#include <stdlib.h>

#include "base/option_table.h"
#include "support.h"

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* A line's name and value, written out again, must read the same. */
static void check_writes_back(char *line)
{
	const char *names[2];
	const char *values[2];
	const char *quote;
	char *again;

	if (!is_utf8(line, strlen(line)) || !config_split(line, &names[0], &values[0]) ||
	    !values[0] || !option_named(names[0]))
		return;
	quote = strchr(values[0], '"') ? "'" : "\"";
	/* A value with both kinds of quote can only have come without any round it. */
	if (strchr(values[0], *quote))
		quote = "";
	require(asprintf(&again, "%s =%s%s%s", names[0], quote, values[0], quote) > 0);
	require(config_split(again, &names[1], &values[1]));
	require(same_text(names[0], names[1]) && same_text(values[0], values[1]));
	free(again);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	char *words[] = {(char[]){"--config"}, file.path, (char[]){"capture"}};
	char *lines = strndup(size > 0 ? (const char *)data : "", size);

	for (enum mode mode = MODE_PORTS; mode <= MODE_LAST; mode *= 2) {
		struct options options;

		if (options_parse(&options, mode, mode == MODE_REPLAY ? 3 : 2, words) ==
		    EXIT_DONE) {
			require(options.capacity == OPTION_UNSET ||
			        options.capacity <= options.max_flows);
		} else {
			require(has_reported());
		}
		options_free(&options);
	}
	for (char *rest = lines; rest;)
		check_writes_back(strsep(&rest, "\r\n"));
	free(lines);
	fclose(file.stream);
}
