# SPDX-License-Identifier: BSD-3-Clause

cuckoo_includes = include_directories('include')
cuckoo_sources = files(
    'base.c',
    'cpu_path.c',
    'entries.c',
    'filter.c',
    'grid.c',
    'growth.c',
    'hash.c',
    'index.c',
    'lookup.c',
    'packed.c',
    'path_portable.c',
    'search.c',
    'table.c',
    'update.c',
)

# Each vector path is compiled with its own flags, and is only called on a CPU that has them.
cuckoo_paths = []
vector_path = {
    'x86_64': ['avx2', ['-mavx2', '-maes', '-mbmi', '-mbmi2']],
    'aarch64': ['neon', ['-march=armv8-a+crypto']],
}.get(host_machine.cpu_family(), [])
if vector_path != [] and host_machine.endian() == 'little'
    cuckoo_paths += static_library(
        'cuckoo_' + vector_path[0],
        'path_' + vector_path[0] + '.c',
        c_args: vector_path[1],
        include_directories: cuckoo_includes,
        gnu_symbol_visibility: 'hidden',
        pic: true,
    ).extract_all_objects(recursive: false)
endif

cuckoo_static = static_library(
    'cuckoo_internal',
    cuckoo_sources,
    objects: cuckoo_paths,
    include_directories: cuckoo_includes,
    dependencies: threads,
    gnu_symbol_visibility: 'hidden',
    pic: true,
)
cuckoo = declare_dependency(
    link_with: cuckoo_static,
    include_directories: cuckoo_includes,
    dependencies: threads,
)

# What is installed. The first number of the version changes whenever the ABI does.
cuckoo_shared = shared_library(
    'cuckoo',
    link_whole: cuckoo_static,
    dependencies: threads,
    version: meson.project_version(),
    install: true,
)

# An archive ignores visibility, so its objects are merged and their hidden names made local.
cuckoo_merged = custom_target(
    input: cuckoo_static,
    output: 'cuckoo_merged.o',
    command: [
        cc.cmd_array(),
        cc.get_supported_link_arguments('-flinker-output=nolto-rel'),
        get_option('b_lto') ? ['-flto'] : [],
        ['-r', '-nostdlib', '-o', '@OUTPUT@'],
        ['-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive'],
    ],
)
cuckoo_sealed = custom_target(
    input: cuckoo_merged,
    output: 'cuckoo.o',
    command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
static_library('cuckoo', cuckoo_sealed, install: true)

install_headers(
    'include/cuckoo/common.h',
    'include/cuckoo/filter.h',
    'include/cuckoo/table.h',
    subdir: 'cuckoo',
)

# Not "libcuckoo", which is the name of an unrelated C++ library.
import('pkgconfig').generate(
    cuckoo_shared,
    name: 'cuckoo',
    description: 'Cuckoo hash tables and cuckoo filters with lock-free readers',
)
