# SPDX-License-Identifier: BSD-3-Clause

core_sources = []
subdir('base')
subdir('capture')
subdir('export')
subdir('state')
subdir('instance')
subdir('trace')
subdir('report')
subdir('diff')
subdir('ports')
subdir('control')

core_deps = [
    declare_dependency(include_directories: include_directories('.')),
    dependency('libfixbuf', include_type: 'system'),
    dependency('libmicrohttpd', version: '>= 0.9.71', include_type: 'system'),
    dependency('libpcap', include_type: 'system'),
    dependency('libsystemd', include_type: 'system'),
    jansson,
    libm,
    memory,
    packet,
    page,
    stats,
    threads,
]
# All but the modes and main(), so that tests can link it too. Each user adds an engine.
core = declare_dependency(
    link_with: static_library(
        'core',
        core_sources,
        # Without it, a prefetch for writing leaves a line shared with the core that had it.
        c_args: cc.get_supported_arguments('-mprfchw'),
        dependencies: core_deps,
    ),
    dependencies: core_deps,
)

# Outside /usr the program finds the library that was installed with it, wherever that tree is.
library_search_path = ''
if get_option('prefix') != '/usr'
    library_search_path = '$ORIGIN' / run_command(
        'realpath', '--canonicalize-missing', '--no-symlinks',
        '--relative-to', get_option('prefix') / get_option('bindir'),
        get_option('prefix') / get_option('libdir'),
        check: true,
    ).stdout().strip()
endif

cuckooflow = executable(
    'cuckooflow',
    'check.c',
    'diff.c',
    'explain.c',
    'judge.c',
    'main.c',
    'overview.c',
    'replay.c',
    'run_on_ports.c',
    dependencies: [core, libcuckooflow],
    install: true,
    install_rpath: library_search_path,
)
