/* SPDX-License-Identifier: BSD-3-Clause */
/* The classifier's AVX-512 path on SIMDe's portable instructions, for CPUs that lack it. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512/cmpgt.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/test.h>

#define classifier_avx512 emulated_avx512
#include "classifier/match_avx512.c" /* NOLINT(bugprone-suspicious-include) */
