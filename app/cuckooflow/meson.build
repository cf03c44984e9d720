# SPDX-License-Identifier: BSD-3-Clause

core_sources = []
subdir('base')
subdir('capture')
subdir('export')
subdir('instance')
subdir('trace')
subdir('ports')
subdir('control')

core_deps = [
    declare_dependency(include_directories: include_directories('.')),
    dependency('libfixbuf', include_type: 'system'),
    dependency('libmicrohttpd', version: '>= 0.9.71', include_type: 'system'),
    dependency('libpcap', include_type: 'system'),
    dependency('libsystemd', include_type: 'system'),
    engine,
    jansson,
    stats,
    threads,
]
# All but the modes and main(), so that tests can link it too.
core = declare_dependency(
    link_with: static_library('core', core_sources, dependencies: core_deps),
    dependencies: core_deps,
)

cuckooflow = executable(
    'cuckooflow',
    'check.c',
    'main.c',
    'overview.c',
    'replay.c',
    'run_on_ports.c',
    dependencies: core,
    install: true,
)
