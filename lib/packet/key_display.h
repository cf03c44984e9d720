/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow key on one line, for people: tcp 192.0.2.1:40000 > 198.51.100.7:443 */
#ifndef PACKET_KEY_DISPLAY_H
#define PACKET_KEY_DISPLAY_H

#include "packet/key.h"

#define KEY_DISPLAY_SIZE 160

/* Returns `text`. */
const char *flow_key_display(char text[KEY_DISPLAY_SIZE], const struct flow_key *key,
                             bool both_ways);

#endif
