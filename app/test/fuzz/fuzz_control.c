/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Control messages. The input is a byte of enum sandbox_variant and requests, one a line. After a
 * form feed comes the file that load, unload and replace get.
 */
#include <unistd.h>

#include "sandbox.h"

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
		sandbox_try_request(&sandbox, line, next - line, &file);
		instance_poll(&sandbox.instance);
	}
	sandbox_check_flows(&sandbox);
	sandbox_close(&sandbox);
	unlink(sandbox_state_path());
	fclose(file.stream);
}
