/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * State files and journals. The input is a byte of enum sandbox_variant, and a file whose checksums
 * are put right. A file that has blocks is also read as it is, and restored as a journal,
 * and read as a stream that comes in pieces.
 */
#include <nettle/sha2.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/commands.h"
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

/* Takes each block's size and count from its head. Returns the end of the empty block, or 0. */
static size_t seal_blocks(uint8_t *file, size_t size, const struct state_header *header)
{
	uint8_t bytes[STATE_HEADER_SIZE_MAX];
	size_t offset = (size_t)(state_encode_header(bytes, header) - bytes);
	size_t mark = 0;

	memcpy(file, bytes, offset < size ? offset : size);
	while (offset + STATE_BLOCK_HEAD_SIZE <= size) {
		struct state_block block = {file + offset + STATE_BLOCK_HEAD_SIZE};

		state_decode_block_head(&(struct state_codec){file + offset, size - offset}, &block,
		                        0);
		if (block.size > size - offset - STATE_BLOCK_HEAD_SIZE)
			break;
		state_encode_block_head(file + offset, &block, header->id + offset);
		offset += STATE_BLOCK_HEAD_SIZE + block.size;
		mark = mark || block.size > 0 ? mark : offset;
	}
	return mark;
}

/* A file may spell a flow in several ways, but the way that we write it must be stable. */
static void check_writes_back(const struct state_entry *flow, struct key_options key_options)
{
	uint8_t first[STATE_ENTRY_SIZE_MAX + UINT16_MAX];
	uint8_t second[sizeof(first)];
	size_t size = state_encode_entry(first, flow) - first;
	struct state_codec decoder = {first, size, .version = STATE_VERSION, .bidirectional = true,
	                              .key_options = key_options};
	struct state_entry again;

	require(state_decode_entry(&decoder, &again) && decoder.left == 0);
	require(state_encode_entry(second, &again) == second + size);
	require(memcmp(first, second, size) == 0);
}

static void put_file(const char *path, const uint8_t *bytes, size_t size)
{
	FILE *out = fopen(path, "we");

	require(out && fwrite(bytes, 1, size, out) == size && fclose(out) == 0);
}

/* Its first `state_size` bytes are the state file, and if there are more, all are the journal. */
static void restore(const uint8_t *file, size_t size, size_t state_size, unsigned variant)
{
	static struct sandbox sandbox;
	char journal[PATH_MAX];

	stpcpy(stpcpy(journal, sandbox_state_path()), JOURNAL_SUFFIX);
	put_file(sandbox_state_path(), file, state_size);
	if (size > state_size)
		put_file(journal, file, size);
	if (sandbox_open(&sandbox, variant))
		sandbox_check_flows(&sandbox);
	else
		require(has_reported());
	sandbox_close(&sandbox);
	unlink(journal);
}

/* Returns the number of entries. */
static uint64_t read_in_pieces(const uint8_t *file, size_t size, size_t piece)
{
	struct state_reader stream = {0};
	struct state_entry flow;
	uint64_t count = 0;

	for (size_t at = 0; at < size; at += piece) {
		require(state_reader_add(&stream, file + at, MIN(piece, size - at)));
		for (; state_reader_next(&stream, &flow); count++)
			check_writes_back(&flow, stream.header.key_options);
	}
	state_reader_close(&stream);
	return count;
}

static void import(const uint8_t *file, size_t size, unsigned variant)
{
	static const char request[] = "{\"command\":\"import-state\"}";
	static struct sandbox sandbox;
	struct session session = {&sandbox.instance, -1, fopen("/dev/null", "we")};
	int ends[2];

	require(session.out && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	require(send(ends[0], file, size, MSG_DONTWAIT) > 0);
	close(ends[0]);
	session.received = ends[1];
	unlink(sandbox_state_path());
	require(sandbox_open(&sandbox, variant | SANDBOX_LEARN));
	sandbox_run(&session, request, strlen(request));
	sandbox_check_flows(&sandbox);
	sandbox_close(&sandbox);
}

void fuzz(const uint8_t *data, size_t size)
{
	size_t file_size = size - 1 + SHA256_DIGEST_SIZE;
	struct state_reader reader;
	struct state_entry flow;
	size_t state_size = file_size;
	unsigned variant;
	uint64_t count = 0;
	uint8_t *file;

	if (size == 0)
		return;
	file = with_checksum(data + 1, size - 1);
	state_reader_init(&reader, file, file_size);
	if (reader.codec.version >= STATE_FIRST_WITH_BLOCKS) {
		file_size = size - 1;
		reader.header.id |= 1;
		state_size = seal_blocks(file, file_size, &reader.header);
		state_reader_init(&reader, file, file_size);
	}
	for (; state_reader_next(&reader, &flow); count++)
		check_writes_back(&flow, reader.header.key_options);
	variant = (data[0] & ~SANDBOX_BIDIRECTIONAL) |
	          (reader.header.bidirectional ? SANDBOX_BIDIRECTIONAL : 0);
	/* Also a file that is damaged further on, whose first flows the engine has to let go. */
	if (reader.flaw == STATE_SOUND || count > 0)
		restore(file, file_size, state_size, variant);
	read_in_pieces(data + 1, size - 1, 1 + data[0]);
	if (reader.codec.version >= STATE_FIRST_WITH_BLOCKS && count > 0) {
		require(read_in_pieces(file, file_size, 1 + data[0]) == count);
		import(file, file_size, variant);
	}
	free(file);
}
