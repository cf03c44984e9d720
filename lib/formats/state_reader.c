/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/state_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/sha2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRAILER_SIZE (STATE_COUNT_SIZE + SHA256_DIGEST_SIZE)

static bool checksum_matches(const uint8_t *bytes, size_t size)
{
	size_t covered = size - SHA256_DIGEST_SIZE;
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, covered, bytes);
	sha256_digest(&hash, sizeof(digest), digest);
	return memcmp(digest, bytes + covered, sizeof(digest)) == 0;
}

void state_reader_init(struct state_reader *reader, const uint8_t *bytes, size_t size)
{
	*reader = (struct state_reader){.decoder = {bytes, size}};
	reader->flaw = state_decode_header(&reader->decoder, &reader->header);
	if (reader->flaw != STATE_SOUND)
		return;
	if (reader->decoder.left < TRAILER_SIZE || !checksum_matches(bytes, size)) {
		reader->flaw = STATE_DAMAGED;
		return;
	}
	reader->decoder.left -= TRAILER_SIZE;
	reader->count = state_decode_count(
		&(struct state_decoder){bytes + size - TRAILER_SIZE, STATE_COUNT_SIZE});
}

static int map_file(struct state_reader *reader, int file)
{
	struct stat status;
	void *mapping;

	if (fstat(file, &status) != 0)
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_size == 0) {
		reader->flaw = S_ISREG(status.st_mode) ? STATE_DAMAGED : STATE_FOREIGN;
		return 0;
	}
	mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	state_reader_init(reader, mapping, (size_t)status.st_size);
	reader->mapping = mapping;
	reader->mapping_size = (size_t)status.st_size;
	return 0;
}

int state_reader_open(struct state_reader *reader, const char *path)
{
	/* A named pipe would otherwise wait for a writer. */
	int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int error;

	*reader = (struct state_reader){0};
	if (file < 0)
		return -errno;
	error = map_file(reader, file);
	close(file);
	return error;
}

void state_reader_close(struct state_reader *reader)
{
	if (reader->mapping)
		munmap(reader->mapping, reader->mapping_size);
	reader->mapping = NULL;
}

bool state_reader_next(struct state_reader *reader, struct saved_flow *flow)
{
	bool at_end = reader->taken == reader->count;

	if (reader->flaw != STATE_SOUND)
		return false;
	if (at_end ? reader->decoder.left > 0 : !state_decode_flow(&reader->decoder, flow))
		reader->flaw = STATE_DAMAGED;
	reader->taken += !at_end;
	return !at_end && reader->flaw == STATE_SOUND;
}
