/* SPDX-License-Identifier: BSD-3-Clause */
/* The ACL files of DPDK's l3fwd, and ClassBench's filter sets, as the rows of a rules file. */
#ifndef FORMATS_TABLE_ACL_H
#define FORMATS_TABLE_ACL_H

#include "formats/table_row.h"

/* Reads past the comments that open a file, and leaves the line after them to be read again. */
bool table_acl_opens(struct line_reader *lines);
void table_acl_read(struct line_reader *lines, const struct table_handler *handler);

#endif
