/* SPDX-License-Identifier: BSD-3-Clause */
/* Made-up rule sets in the shapes of ClassBench's, and packets for any set. */
#ifndef BENCH_RULE_SETS_H
#define BENCH_RULE_SETS_H

#include "policy/rules.h"

#define RULE_SHAPES 4U
#define SHAPE_OF_RANGES 3U /* overlapping ranges of ports alone, which is none of ClassBench's */

const char *rule_shape_name(unsigned shape);
/* As an ACL file. */
void rule_set_write(FILE *file, unsigned shape, uint32_t count);
/* As in ClassBench's traces, it lies at a corner of some IPv4 rule. */
struct packet rule_set_packet(const struct rules *rules, uint64_t *random);

#endif
