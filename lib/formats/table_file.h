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

#endif
