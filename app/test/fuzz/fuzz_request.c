/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One control message. The engine lives on from input to input, which makes this many times faster
 * than the control target, but a finding may need the inputs before it.
 */
#include "sandbox.h"

void fuzz(const uint8_t *data, size_t size)
{
	static const char no_flows[] = "proto,src,sport,dst,dport,action\n";
	static struct sandbox sandbox;
	static struct memory_file file;

	if (!file.stream) {
		file = memory_file_of(no_flows, strlen(no_flows));
		require(sandbox_open(&sandbox, 0));
	}
	sandbox_try_request(&sandbox, data, size, &file);
	instance_poll(&sandbox.instance);
}
