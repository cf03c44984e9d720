/* SPDX-License-Identifier: BSD-3-Clause */
/* What a diff found, for a terminal. */
#ifndef APP_CHANGES_TEXT_H
#define APP_CHANGES_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* `changes` is from changes_conclude(), and `packets` is all that the captures held. */
void changes_print(FILE *out, const json_t *changes, uint64_t packets);

#endif
