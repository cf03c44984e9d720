/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON Lines as the rows of a flows file: our own, Zeek's, and Suricata's alerts. */
#ifndef FORMATS_TABLE_JSON_H
#define FORMATS_TABLE_JSON_H

#include "formats/table_row.h"

void table_json_read(struct line_reader *lines, const struct table_handler *handler);

#endif
