/* SPDX-License-Identifier: BSD-3-Clause */
/* The state format, tried on the sample file whose path is the program's argument. */
#include "unit.h"

#include <nettle/sha2.h>
#include <stdlib.h>

#include "state/state.h"

static uint8_t sample[1024];
static size_t sample_size;

/* Reads a copy of just this size, so that a sanitizer sees any step past the end. */
static bool is_accepted(const uint8_t *bytes, size_t size)
{
	uint8_t *copy = memcpy(malloc(size + !size), bytes, size);
	struct state_reader reader;
	struct state_entry flow;

	state_reader_init(&reader, copy, size);
	while (state_reader_next(&reader, &flow))
		;
	free(copy);
	return reader.flaw == STATE_SOUND && !reader.is_torn;
}

static void seal(uint8_t *bytes, size_t size)
{
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, size - SHA256_DIGEST_SIZE, bytes);
	sha256_digest(&hash, SHA256_DIGEST_SIZE, bytes + size - SHA256_DIGEST_SIZE);
}

static uint8_t *put_block(uint8_t *file, uint8_t *at, struct state_block *block, uint64_t id)
{
	at = state_encode_block_head(at, block, id + (size_t)(at - file));
	if (block->size > 0)
		at = mempcpy(at, block->entries, block->size);
	state_block_clear(block);
	return at;
}

TEST(what_is_read_is_written_the_same_way)
{
	uint8_t written[sizeof(sample)];
	struct state_block block = {0};
	struct state_reader reader;
	struct state_entry flow;
	uint8_t *end;

	state_reader_init(&reader, sample, sample_size);
	if (reader.codec.version < STATE_VERSION)
		skip(); /* only the latest version is written */
	while (state_reader_next(&reader, &flow))
		state_block_add(&block, &flow);
	block.time = reader.written_at;
	end = put_block(written, state_encode_header(written, &reader.header), &block,
	                reader.header.id);
	block.time = reader.header.saved_at;
	end = put_block(written, end, &block, reader.header.id);
	assert_int_equal(reader.flaw, STATE_SOUND);
	assert_int_equal(end - written, sample_size);
	assert_memory_equal(written, sample, sample_size);
}

TEST(a_journal_loses_only_a_torn_last_block)
{
	const struct state_entry ban = {{.label = "x"}, .kind = STATE_BAN, .prefix = {4, 32}};
	struct state_block block = {0};
	struct state_reader reader;
	uint8_t file[1024];
	size_t ends[4]; /* after so many changes */
	uint8_t *at = state_encode_header(file, &(struct state_header){.id = 7});

	for (unsigned i = 0; i < ARRAY_SIZE(ends); i++) {
		at = put_block(file, at, &block, 7);
		ends[i] = (size_t)(at - file);
		state_block_add(&block, &ban);
	}
	state_block_clear(&block);
	for (size_t size = ends[0], whole = 0; size <= ends[3]; size++) {
		whole += whole < 3 && size == ends[whole + 1];
		state_reader_init(&reader, file, size);
		assert_int_equal(reader.flaw, STATE_SOUND);
		assert_int_equal(reader.count, whole);
		assert_int_equal(reader.is_torn, size != ends[whole]);
	}
	for (size_t bit = 0; bit < 8 * ends[3]; bit++) {
		file[bit / 8] ^= 1U << bit % 8;
		state_reader_init(&reader, file, ends[3]);
		assert_int_equal(reader.flaw == STATE_SOUND, bit / 8 >= ends[2]);
		assert_true(reader.flaw != STATE_SOUND || (reader.is_torn && reader.count == 2));
		file[bit / 8] ^= 1U << bit % 8;
	}
}

TEST(every_other_length_is_refused)
{
	for (size_t size = 0; size <= sizeof(sample); size++)
		assert_int_equal(is_accepted(sample, size), size == sample_size);
}

TEST(every_flipped_bit_is_refused)
{
	for (size_t bit = 0; bit < 8 * sample_size; bit++) {
		sample[bit / 8] ^= 1U << bit % 8;
		assert_false(is_accepted(sample, sample_size));
		sample[bit / 8] ^= 1U << bit % 8;
	}
}

TEST(a_right_checksum_does_not_excuse_a_missing_byte)
{
	for (size_t gap = 0; gap < sample_size - SHA256_DIGEST_SIZE; gap++) {
		uint8_t bytes[sizeof(sample)];

		memcpy(mempcpy(bytes, sample, gap), sample + gap + 1, sample_size - gap - 1);
		seal(bytes, sample_size - 1);
		assert_false(is_accepted(bytes, sample_size - 1));
	}
}

TEST(the_largest_flow_fits_its_bound)
{
	const struct cuckooflow_action longest = {CUCKOOFLOW_ALL_PORTS, CUCKOOFLOW_ACTION_BALANCE,
	                                          CUCKOOFLOW_BOUND_CUTOFF, true,
	                                          .amount = 15999999999};
	const struct state_entry saved = {
		{.key = {.ip_version = 6, .zone = 1},
	         .connection.state = 1,
	         .action = longest,
	         .label = memset((char[LABEL_BYTES_MAX + 1]){0}, 'x', LABEL_BYTES_MAX),
	         .total.packets = 1,
	         .record.packets = 1},
		.expires_at = 1};
	uint8_t bytes[2 * STATE_ENTRY_SIZE_MAX];

	assert_in_range(state_encode_entry(bytes, &saved) - bytes, 1, STATE_ENTRY_SIZE_MAX);
}

static bool decodes(struct cuckooflow_flow flow, bool bidirectional)
{
	uint8_t bytes[2 * STATE_ENTRY_SIZE_MAX];
	struct state_header header = {bidirectional};
	struct state_codec decoder = {bytes};
	struct state_entry saved = {flow};

	saved.flow.key.ip_version = 4;
	saved.flow.action = (struct cuckooflow_action){.kind = CUCKOOFLOW_ACTION_PASS};
	saved.flow.label = flow.label ? flow.label : "";
	decoder.left = state_encode_entry(state_encode_header(bytes, &header), &saved) - bytes;
	assert_int_equal(state_decode_header(&decoder, &header), STATE_SOUND);
	return state_decode_entry(&decoder, &saved);
}

TEST(a_label_must_be_utf8)
{
	assert_true(decodes((struct cuckooflow_flow){.label = "Z\xc3\xbcrich"}, false));
	assert_false(decodes((struct cuckooflow_flow){.label = "Z\xfcrich"}, false));
}

TEST(ports_need_a_protocol_that_has_them)
{
	assert_true(decodes((struct cuckooflow_flow){.key = {4, IPPROTO_UDP, 1, 1}}, false));
	assert_true(decodes((struct cuckooflow_flow){.key = {4, IPPROTO_ICMP, 0, 0}}, false));
	assert_false(decodes((struct cuckooflow_flow){.key = {4, IPPROTO_ICMP, 1, 0}}, false));
	assert_false(decodes((struct cuckooflow_flow){.key = {4, IPPROTO_ICMP, 0, 1}}, false));
}

TEST(reverse_counts_need_a_bidirectional_file)
{
	assert_true(decodes((struct cuckooflow_flow){.total.rev_packets = 1, .total.rev_bytes = 1},
	                    true));
	assert_false(decodes((struct cuckooflow_flow){.total.rev_packets = 1}, false));
	assert_false(decodes((struct cuckooflow_flow){.total.rev_bytes = 1}, false));
}

TEST(counts_stand_for_a_handshake_only_in_a_file_that_lacks_them)
{
	for (unsigned lacks = 0; lacks < 2; lacks++) {
		uint8_t bytes[2 * STATE_ENTRY_SIZE_MAX];
		struct state_header header = {true, .lacks_handshakes = lacks};
		struct state_codec decoder = {bytes};
		struct state_entry saved = {{.key = {4, IPPROTO_TCP},
		                             CUCKOOFLOW_LEARNED,
		                             {.kind = CUCKOOFLOW_ACTION_PASS},
		                             .total = {2, 120, 1, 60}}};

		decoder.left =
			state_encode_entry(state_encode_header(bytes, &header), &saved) - bytes;
		assert_int_equal(state_decode_header(&decoder, &header), STATE_SOUND);
		assert_true(state_decode_entry(&decoder, &saved));
		assert_int_equal(saved.flow.connection.state,
		                 lacks ? CUCKOOFLOW_ANSWERED | CUCKOOFLOW_ESTABLISHED : 0);
	}
}

TEST(counts_must_fit_a_signed_number)
{
	for (uint64_t count = INT64_MAX; count <= INT64_MAX + (uint64_t)1; count++) {
		bool fits = count == INT64_MAX;

		assert_int_equal(decodes((struct cuckooflow_flow){.total.packets = count}, true),
		                 fits);
		assert_int_equal(decodes((struct cuckooflow_flow){.total.bytes = count}, true),
		                 fits);
		assert_int_equal(
			decodes((struct cuckooflow_flow){.total.rev_packets = count}, true), fits);
		assert_int_equal(decodes((struct cuckooflow_flow){.total.rev_bytes = count}, true),
		                 fits);
	}
}

int main(int argc, char *argv[])
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_read_is_written_the_same_way),
		cmocka_unit_test(a_journal_loses_only_a_torn_last_block),
		cmocka_unit_test(every_other_length_is_refused),
		cmocka_unit_test(every_flipped_bit_is_refused),
		cmocka_unit_test(a_right_checksum_does_not_excuse_a_missing_byte),
		cmocka_unit_test(the_largest_flow_fits_its_bound),
		cmocka_unit_test(a_label_must_be_utf8),
		cmocka_unit_test(ports_need_a_protocol_that_has_them),
		cmocka_unit_test(reverse_counts_need_a_bidirectional_file),
		cmocka_unit_test(counts_stand_for_a_handshake_only_in_a_file_that_lacks_them),
		cmocka_unit_test(counts_must_fit_a_signed_number),
	};
	FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;

	if (!file)
		return EXIT_USAGE;
	sample_size = fread(sample, 1, sizeof(sample), file);
	fclose(file);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
