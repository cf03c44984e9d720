/* SPDX-License-Identifier: BSD-3-Clause */
/* Atomic fields, such as counters, that order nothing else. */
#ifndef STATS_RELAXED_H
#define STATS_RELAXED_H

#include <stdatomic.h>

#define relaxed_load(field) atomic_load_explicit(field, memory_order_relaxed)
#define relaxed_store(field, value) atomic_store_explicit(field, value, memory_order_relaxed)
/* For a field that has one writer at a time. */
#define relaxed_add(field, amount) relaxed_store(field, relaxed_load(field) + (amount))

#endif
