/* SPDX-License-Identifier: BSD-3-Clause */
/* The cells of a rule that limit its connections. */
#ifndef FORMATS_LIMIT_TEXT_H
#define FORMATS_LIMIT_TEXT_H

#include "formats/table_row.h"
#include "policy/rules.h"

/* For a rule that has its action. Returns NULL, or what is wrong with the cell of `*column`. */
const char *limits_parse(const struct table_row *row, bool is_stateful, struct rule *rule,
                         unsigned *column);

#endif
