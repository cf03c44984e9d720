/* SPDX-License-Identifier: BSD-3-Clause */
#include "cpu_path.h"

#include <sys/auxv.h>

bool cuckoo_prefetches_near;

#ifdef __x86_64__
#include <cpuid.h>

/* Written once, as the library is loaded. Not every compiler's builtin knows VAES. */
static bool has_vaes;

__attribute__((constructor)) static void ask_the_cpu(void)
{
	unsigned eax, ebx, ecx, edx;

	__builtin_cpu_init();
	cuckoo_prefetches_near = __builtin_cpu_is("amd");
	has_vaes = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ecx & bit_VAES;
}

static bool has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("aes") &&
	       __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

/* Asking for VAES also rules out the early CPUs that slow their clock for wide vectors. */
static bool has_avx512(void)
{
	return has_avx2() && has_vaes && __builtin_cpu_supports("avx512f") &&
	       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}
#endif

const struct cpu_path *cpu_path_find(enum cuckoo_cpu_path wanted)
{
#ifdef __x86_64__
	if ((wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_AVX512) && has_avx512())
		return &cuckoo_path_avx512;
	if ((wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_AVX2) && has_avx2())
		return &cuckoo_path_avx2;
#elif defined(__AARCH64EL__)
	if ((wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_NEON) &&
	    getauxval(AT_HWCAP) & HWCAP_AES)
		return &cuckoo_path_neon;
#endif
	if (wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_PORTABLE)
		return &cuckoo_path_portable;
	return NULL;
}

const char *cuckoo_cpu_path_name(enum cuckoo_cpu_path path)
{
	const struct cpu_path *found = cpu_path_find(path);

	return found ? found->name : NULL;
}
