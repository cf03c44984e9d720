/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Control messages. The input is a byte of enum sandbox_variant and requests, one a line. After a
 * form feed comes the file that load, unload and replace get.
 */
#include <unistd.h>

#include "sandbox.h"

static void run_request(struct sandbox *sandbox, const uint8_t *line, size_t length,
                        const struct memory_file *file)
{
	/* Of just this size, so that a read past its end shows. */
	char *request = memcpy(malloc(length), line, length);
	size_t flows_before = flow_table_count(sandbox->engine.table);
	json_t *lines = sandbox_ask(sandbox, request, length, file);

	if (json_object_get(json_array_get(lines, 0), "error"))
		require(flow_table_count(sandbox->engine.table) == flows_before);
	json_decref(lines);
	free(request);
}

void fuzz(const uint8_t *data, size_t size)
{
	static struct sandbox sandbox;
	struct memory_file file;
	const uint8_t *end;

	if (size == 0)
		return;
	end = memchr(data + 1, '\f', size - 1);
	file = end ? memory_file_of(end + 1, data + size - end - 1) : memory_file_of("", 0);
	end = end ? end : data + size;

	/* Without the live clock, no flow expires halfway through a check. */
	require(sandbox_open(&sandbox, data[0] & ~SANDBOX_LIVE));
	for (const uint8_t *line = data + 1, *next; line < end; line = next) {
		next = memchr(line, '\n', end - line);
		next = next ? next + 1 : end;
		run_request(&sandbox, line, next - line, &file);
		engine_tend(&sandbox.engine);
	}
	sandbox_check_flows(&sandbox);
	sandbox_close(&sandbox);
	unlink(sandbox_state_path());
	fclose(file.stream);
}
