/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the tables that users write flows and rules in, and hands over one row at a time. */
#ifndef FORMATS_TABLE_FILE_H
#define FORMATS_TABLE_FILE_H

#include "formats/table_row.h"

void table_file_read(const char *path, const struct table_handler *handler,
                     struct problems *problems);

/* Reports "COLUMN 'VALUE' PROBLEM" at the row's line. */
void table_row_problem(struct problems *problems, const struct table_row *row, unsigned column,
                       const char *problem);

/* For a row that gives ports with a protocol that has none. */
static inline const char *ports_ignored_warning(uint8_t proto)
{
	return proto_is_icmp(proto)
	               ? "ICMP has no ports, so this row and rows like it match every type; to "
	                 "match the type in sport and the code in dport, add --icmp-types"
	               : "this protocol has no ports; ignoring them here and in rows like it";
}

#endif
