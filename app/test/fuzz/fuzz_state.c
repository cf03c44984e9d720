/* SPDX-License-Identifier: BSD-3-Clause */
/* State files. The input is a byte of enum sandbox_variant, and a file without its checksum. */
#include <nettle/sha2.h>

#include "formats/state_reader.h"
#include "sandbox.h"

static uint8_t *with_checksum(const uint8_t *data, size_t size)
{
	uint8_t *file = malloc(size + SHA256_DIGEST_SIZE);
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, size, data);
	sha256_digest(&hash, SHA256_DIGEST_SIZE, mempcpy(file, data, size));
	return file;
}

/* A file may spell a flow in several ways, but the way that we write it must be stable. */
static void check_writes_back(const struct saved_flow *flow, struct key_options key_options)
{
	uint8_t first[STATE_FLOW_SIZE_MAX];
	uint8_t second[STATE_FLOW_SIZE_MAX];
	size_t size = state_encode_flow(first, flow) - first;
	struct state_decoder decoder = {first, size, .version = STATE_VERSION,
	                                .bidirectional = true, .key_options = key_options};
	struct saved_flow again;

	require(state_decode_flow(&decoder, &again) && decoder.left == 0);
	require(state_encode_flow(second, &again) == second + size);
	require(memcmp(first, second, size) == 0);
}

static void restore(const uint8_t *file, size_t size, unsigned variant)
{
	static struct sandbox sandbox;
	FILE *out = fopen(sandbox_state_path(), "we");

	require(out && fwrite(file, 1, size, out) == size && fclose(out) == 0);
	if (sandbox_open(&sandbox, variant))
		sandbox_check_flows(&sandbox);
	else
		require(has_reported());
	sandbox_close(&sandbox);
}

void fuzz(const uint8_t *data, size_t size)
{
	size_t file_size = size - 1 + SHA256_DIGEST_SIZE;
	struct state_reader reader;
	struct saved_flow flow;
	uint8_t *file;

	if (size == 0)
		return;
	file = with_checksum(data + 1, size - 1);
	state_reader_init(&reader, file, file_size);
	while (state_reader_next(&reader, &flow))
		check_writes_back(&flow, reader.header.key_options);
	/* Also a file that is damaged further on, whose first flows the engine has to let go. */
	if (reader.flaw == STATE_SOUND || reader.taken > 1)
		restore(file, file_size,
		        (data[0] & ~SANDBOX_BIDIRECTIONAL) |
		                (reader.header.bidirectional ? SANDBOX_BIDIRECTIONAL : 0));
	free(file);
}
