# SPDX-License-Identifier: BSD-3-Clause

engine_deps = [flood, flow, formats, sketch]
engine_static = static_library(
    'engine',
    'account.c',
    'bans.c',
    'changeover.c',
    'classify.c',
    'config.c',
    'connection_limits.c',
    'connections.c',
    'datagrams.c',
    'decide.c',
    'dpdk.c',
    'drops.c',
    'engine.c',
    'explain.c',
    'floods.c',
    'flows.c',
    'generation.c',
    'incident.c',
    'learn.c',
    'link_types.c',
    'match.c',
    'merge.c',
    'message.c',
    'mitigate.c',
    'mitigations.c',
    'policy_files.c',
    'policy_summary.c',
    'records.c',
    'sampler.c',
    'stats.c',
    'talker_sample.c',
    'talkers.c',
    'tunnels.c',
    dependencies: engine_deps,
    kwargs: internal,
)
engine = declare_dependency(link_with: engine_static, dependencies: engine_deps)

# What is installed is one object, in which only the functions of <cuckooflow.h> are not local.
engine_merged = custom_target(
    input: [engine_static, engine_parts, cuckoo_static],
    output: 'cuckooflow_merged.o',
    command: merge_archives,
)
engine_sealed = custom_target(
    input: engine_merged,
    output: 'cuckooflow.o',
    command: [objcopy, '--wildcard', '--keep-global-symbol=cuckooflow_*', '@INPUT@', '@OUTPUT@'],
)

# Not DPDK's own package, whose flags would set the CPU of every program that includes the header.
engine_needs = ['-larchive', '-lcsv', '-ljansson', '-lm', '-lnettle', '-lunistring', '-lz']
engine_needs += '-pthread'
foreach part : ['eal', 'fib', 'hash', 'rcu', 'ring']
    engine_needs += '-lrte_' + part
endforeach
if dpdk.version().version_compare('>= 23.11') # until then it was part of the EAL
    engine_needs += '-lrte_log'
endif

# The soname changes whenever the ABI does, and the Debian package's name with it.
engine_shared = shared_library(
    'cuckooflow',
    engine_sealed,
    dependencies: [dpdk, jansson, libm, nettle, text_deps, threads],
    soversion: 1,
    install: true,
)
libcuckooflow = declare_dependency(link_with: engine_shared, include_directories: lib_includes)
static_library('cuckooflow', engine_sealed, install: true)
install_headers('../include/cuckooflow.h')
import('pkgconfig').generate(
    name: 'cuckooflow',
    description: 'A packet classifier for millions of flows',
    libraries: ['-L${libdir}', '-lcuckooflow'],
    libraries_private: engine_needs,
)
