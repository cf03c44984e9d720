/* SPDX-License-Identifier: BSD-3-Clause */
/* Keys and choices that look random, and are the same in every run. */
#ifndef BENCH_KEYS_H
#define BENCH_KEYS_H

#include "packet/key.h"

/* Uniform below `bound`. Any value seeds `state`. */
uint32_t random_below(uint64_t *state, uint32_t bound);

/* Different numbers give different keys. A flow is of UDP, between high ports. */
uint64_t numbered_word(uint64_t number);
struct flow_key numbered_key(uint64_t number, enum ip_family family);

#endif
