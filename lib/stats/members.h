/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics and other answers for people: a line for each member. */
#ifndef STATS_MEMBERS_H
#define STATS_MEMBERS_H

#include <jansson.h>

/* On stdout. Empty texts are left out. */
void print_members(json_t *object);

#endif
