/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fills an HTML template from JSON. Every value is escaped, and a long one is shortened.
 *
 *   {{a.b}}            a member of the innermost object that has `a`; {{.}} is the value itself
 *   {{a|format}}       a number, as word_number() writes it
 *   {{#a}}...{{/a}}    once for each element of an array, or once unless it is null, 0 or empty
 *   {{^a}}...{{/a}}    once if the above would give nothing
 *   {{?a}}...{{/a}}    once if it would give something
 *   {{=a}}...{{/a}}    defines a part, which {{>a}} inserts
 *   {{&a}}             a string that the program made, at any length
 */
#ifndef APP_PAGE_TEMPLATE_H
#define APP_PAGE_TEMPLATE_H

#include <jansson.h>
#include <stdio.h>

void template_expand(FILE *out, const char *template, const json_t *values);

#endif
