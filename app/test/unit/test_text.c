/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers and times as text, and escaping for CSV files and terminals. */
#include <string.h>

#include "unit.h"

typedef bool number_parser(const char *text, uint64_t max, uint64_t *number);

static uint64_t value_of(number_parser *parse, const char *text)
{
	uint64_t number = 0;

	assert_true(parse(text, UINT64_MAX, &number));
	return number;
}

static bool accepts(number_parser *parse, const char *text, uint64_t max)
{
	uint64_t number;

	return parse(text, max, &number);
}

/* The result lasts until the next call. */
static const char *written(void (*write)(FILE *, const char *), const char *text)
{
	static char buffer[256];
	FILE *out = fmemopen(memset(buffer, 0, sizeof(buffer)), sizeof(buffer), "w");

	assert_non_null(out);
	write(out, text);
	assert_int_equal(fclose(out), 0);
	return buffer;
}

static void write_for_csv(FILE *out, const char *text)
{
	write_csv_field(out, text, false);
}

TEST(numbers_are_decimal)
{
	assert_int_equal(value_of(parse_number, "0"), 0);
	assert_int_equal(value_of(parse_number, "010"), 10);
	assert_int_equal(value_of(parse_number, "443.0"), 443);
	assert_int_equal(value_of(parse_number, "18446744073709551615"), UINT64_MAX);
	assert_false(accepts(parse_number, "1K", UINT64_MAX));
}

TEST(counts_take_a_suffix)
{
	assert_int_equal(value_of(parse_count, "64"), 64);
	assert_int_equal(value_of(parse_count, "64K"), 64000);
	assert_int_equal(value_of(parse_count, "16m"), 16000000);
	assert_int_equal(value_of(parse_count, "1.5M"), 1500000);
	assert_int_equal(value_of(parse_count, "0.001k"), 1);
}

TEST(no_duration_is_in_millions)
{
	assert_int_equal(value_of(parse_duration, "5m"), 300);
	assert_false(accepts(parse_duration, "5M", UINT64_MAX));
	assert_false(accepts(parse_duration, "1.0005m", UINT64_MAX));
}

TEST(limits_are_inclusive)
{
	assert_true(accepts(parse_number, "65535", 65535));
	assert_false(accepts(parse_number, "65536", 65535));
	assert_true(accepts(parse_count, "1.5K", 1500));
	assert_false(accepts(parse_count, "1.501K", 1500));
	assert_false(accepts(parse_count, "2K", 1500));
}

TEST(nothing_else_is_a_number_or_a_count)
{
	static const char *const texts[] = {
		"",      " 1",    "1 ", "-1",  "+1",  "0x10", "1e3", "1.",      "1.5",
		"1.000", "1,000", "K",  ".5K", "1KK", "1KB",  "1G",  "1.0001K",
	};
	static const char *const too_large[] = {"18446744073709551616", "18446744073709552K",
	                                        "18446744073709551.999K"};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_false(accepts(parse_number, texts[i], UINT64_MAX));
		assert_false(accepts(parse_count, texts[i], UINT64_MAX));
	}
	for (size_t i = 0; i < ARRAY_SIZE(too_large); i++)
		assert_false(accepts(parse_count, too_large[i], UINT64_MAX));
}

TEST(counts_are_written_in_groups_of_three)
{
	char text[COUNT_TEXT_SIZE];

	assert_string_equal(format_count(text, 0), "0");
	assert_string_equal(format_count(text, 999), "999");
	assert_string_equal(format_count(text, 1000), "1,000");
	assert_string_equal(format_count(text, UINT64_MAX), "18,446,744,073,709,551,615");
}

TEST(the_quick_way_writes_the_same_digits)
{
	/* Every value of the lower four digits, and then of the upper four. */
	for (uint64_t number = 0; number < 100020000; number += number < 20000 ? 1 : 9999) {
		char quick[COUNT_TEXT_SIZE];
		char plain[COUNT_TEXT_SIZE];

		*append_number_quickly(quick, number) = '\0';
		*append_number(plain, number) = '\0';
		assert_string_equal(quick, plain);
	}
}

TEST(times_are_rfc_3339_with_microseconds)
{
	char text[TIME_TEXT_SIZE];

	assert_string_equal(format_time(text, 0), "1970-01-01T00:00:00.000000Z");
	assert_string_equal(format_time(text, 951782400000042), "2000-02-29T00:00:00.000042Z");
	assert_string_equal(format_time(text, 2147483648999999), "2038-01-19T03:14:08.999999Z");
	assert_string_equal(format_time(text, UINT64_MAX), "9999-12-31T23:59:59.999999Z");
}

TEST(utf8_is_checked_strictly)
{
	assert_true(is_utf8("caf\xc3\xa9", 5));
	assert_false(is_utf8("caf\xc3\xa9", 4));
	assert_false(is_utf8("\xc0\xaf", 2)); /* overlong */
	assert_false(is_utf8("\xed\xa0\x80", 3)); /* a surrogate */
}

TEST(csv_fields_are_quoted_only_where_needed)
{
	assert_string_equal(written(write_for_csv, ""), "");
	assert_string_equal(written(write_for_csv, "backup job=1"), "backup job=1");
	assert_string_equal(written(write_for_csv, "a,b"), "\"a,b\"");
	assert_string_equal(written(write_for_csv, "a;b"), "\"a;b\"");
	assert_string_equal(written(write_for_csv, "a\nb"), "\"a\nb\"");
	assert_string_equal(written(write_for_csv, "a\"b"), "\"a\"\"b\"");
	assert_string_equal(written(write_for_csv, "a "), "\"a \"");
}

TEST(formulas_gain_a_guard_that_reading_removes)
{
	static const char *const formulas[] = {"=1",  "+1",   "-1",   "@a",        "'a",
	                                       " =1", "\t=1", "\r=1", "\xc2\xa0=1"};
	char text[16];

	for (size_t i = 0; i < ARRAY_SIZE(formulas); i++) {
		snprintf(text, sizeof(text), "\"'%s\"", formulas[i]);
		assert_string_equal(written(write_for_csv, formulas[i]), text);
		snprintf(text, sizeof(text), "'%s", formulas[i]);
		assert_string_equal(strip_formula_guard(text), formulas[i]);
	}
	assert_string_equal(written(write_for_csv, "=\"a\""), "\"'=\"\"a\"\"\"");
	assert_string_equal(strip_formula_guard("'tis"), "'tis");
	assert_string_equal(strip_formula_guard("'"), "'");
}

TEST(terminals_get_no_control_characters)
{
	const char right_to_left_override[] = {'\xe2', '\x80', '\xae', '\0'};

	assert_string_equal(written(write_for_terminal, "caf\xc3\xa9"), "caf\xc3\xa9");
	assert_string_equal(written(write_for_terminal, "\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
	assert_string_equal(written(write_for_terminal, "\xc2\x9b"), "\\u009b");
	assert_string_equal(written(write_for_terminal, right_to_left_override), "\\u202e");
	assert_string_equal(written(write_for_terminal, "\xff-\xe2\x80"), "\\xff-\\xe2\\x80");
}

static void report_file(FILE *out, const char *name)
{
	FILE *terminal = stderr;

	stderr = out;
	report("cannot read %s", name);
	stderr = terminal;
}

TEST(a_report_is_one_line_with_the_programs_name)
{
	assert_string_equal(written(report_file, "a\nb"), "test_text: cannot read a\\x0ab\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_decimal),
		cmocka_unit_test(counts_take_a_suffix),
		cmocka_unit_test(no_duration_is_in_millions),
		cmocka_unit_test(limits_are_inclusive),
		cmocka_unit_test(nothing_else_is_a_number_or_a_count),
		cmocka_unit_test(counts_are_written_in_groups_of_three),
		cmocka_unit_test(the_quick_way_writes_the_same_digits),
		cmocka_unit_test(times_are_rfc_3339_with_microseconds),
		cmocka_unit_test(utf8_is_checked_strictly),
		cmocka_unit_test(csv_fields_are_quoted_only_where_needed),
		cmocka_unit_test(formulas_gain_a_guard_that_reading_removes),
		cmocka_unit_test(terminals_get_no_control_characters),
		cmocka_unit_test(a_report_is_one_line_with_the_programs_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
