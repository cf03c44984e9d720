/* SPDX-License-Identifier: BSD-3-Clause */
#include "support.h"

#include <sys/mman.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>

#include "base/eal.h"

static char *messages;
static size_t messages_size;
static unsigned short entropy[3];

/* Takes the place of libc's. With the same hash keys for every input, a finding can be repeated. */
int getentropy(void *buffer, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)buffer)[i] = (uint8_t)nrand48(entropy);
	return 0;
}

void property_failed(const char *file, int line, const char *property)
{
	fflush(stderr);
	dprintf(STDERR_FILENO, "%.*s%s:%d: this does not hold: %s\n", (int)messages_size,
	        messages ? messages : "", file, line, property);
	abort();
}

bool has_reported(void)
{
	return ftell(stderr) > 0;
}

static void check_messages(void)
{
	const uint8_t *at = (const uint8_t *)messages;
	ucs4_t character;

	require(strlen(messages) == messages_size && is_utf8(messages, messages_size));
	while ((at = u8_next(&character, at))) {
		require(character == '\n' || !uc_is_cntrl(character));
		require(!uc_is_property_bidi_control(character));
	}
	/* A line without the program's name would be a newline that came from the input. */
	for (const char *line = messages; *line; line = strchr(line, '\n') + 1)
		require(strncmp(line, "fuzz_", strlen("fuzz_")) == 0 && strchr(line, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *terminal = stderr;

	memset(entropy, 1, sizeof(entropy));
	stderr = open_memstream(&messages, &messages_size);
	require(stderr);
	fuzz(data, size);
	fclose(stderr);
	stderr = terminal;
	check_messages();
	free(messages);
	return 0;
}

struct memory_file memory_file_of(const void *data, size_t size)
{
	struct memory_file file = {fdopen(memfd_create("input", MFD_CLOEXEC), "w")};

	require(file.stream && fwrite(data, 1, size, file.stream) == size);
	fflush(file.stream);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", fileno(file.stream));
	return file;
}

void need_eal(void)
{
	static bool running;

	running = running ||
	          eal_start_if_needed(&(struct options){.table = CUCKOOFLOW_TABLE_RTE_HASH});
	require(running);
}

void prefix_edge(const struct prefix *prefix, unsigned edge, uint8_t address[16])
{
	bool is_last = edge % 2;
	bool carry = edge / 2;

	memcpy(address, prefix->bytes, sizeof(prefix->bytes));
	for (unsigned bit = prefix->length; is_last && bit < 128; bit++)
		address[bit / 8] |= 0x80U >> bit % 8;
	for (size_t i = address_size(prefix->family); carry && i-- > 0;)
		carry = is_last ? ++address[i] == 0 : address[i]-- == 0;
}
