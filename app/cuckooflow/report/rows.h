/* SPDX-License-Identifier: BSD-3-Clause */
/* Tables for people, as JSON arrays of objects. */
#ifndef APP_REPORT_ROWS_H
#define APP_REPORT_ROWS_H

#include "stats/members.h"

/* What a row must exceed, to get one of the `room` places among `rows`. */
static inline json_int_t rank_to_beat(const json_t *rows, const char *measure, size_t room)
{
	return count_in(json_array_get(rows, room - 1), measure);
}

/* Takes the row over. Keeps the `room` with the most of `measure`, and the earlier of equals. */
static inline void rank_row(json_t *rows, json_t *row, const char *measure, size_t room)
{
	size_t at = json_array_size(rows);

	while (at > 0 && count_in(json_array_get(rows, at - 1), measure) < count_in(row, measure))
		at--;
	json_array_insert_new(rows, at, row);
	json_array_remove(rows, room);
}

#endif
