/* SPDX-License-Identifier: BSD-3-Clause */
/* Replies, on stdout. */
#ifndef CTL_PRINT_H
#define CTL_PRINT_H

#include <jansson.h>

/* On one line. */
void print_json(const json_t *object);
/* CSV of a kind of row, such as "flow". The header goes by the first row, or NULL. */
void print_header(const char *kind, const json_t *row);
void print_row(const char *kind, const json_t *row);

#endif
