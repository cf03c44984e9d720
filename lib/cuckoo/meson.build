# SPDX-License-Identifier: BSD-3-Clause

cuckoo_includes = include_directories('include')
cuckoo_sources = files(
    'base.c',
    'cpu_path.c',
    'entries.c',
    'filter.c',
    'grid_writer.c',
    'growth.c',
    'hash.c',
    'index.c',
    'lookup.c',
    'packed.c',
    'path_portable.c',
    'prefilter.c',
    'search.c',
    'table.c',
    'update.c',
)

# Each vector path is compiled with its own flags, and is only called on a CPU that has them.
cuckoo_paths = []
avx2_flags = ['-mavx2', '-maes', '-mbmi', '-mbmi2']
vector_paths = {
    'x86_64': {
        'avx2': avx2_flags,
        'avx512': avx2_flags + ['-mavx512f', '-mavx512bw', '-mavx512vl', '-mvaes'],
    },
    'aarch64': {'neon': ['-march=armv8-a+crypto']},
}.get(host_machine.cpu_family(), {})
foreach name, flags : host_machine.endian() == 'little' ? vector_paths : {}
    cuckoo_paths += static_library(
        'cuckoo_' + name,
        'path_' + name + '.c',
        c_args: flags,
        include_directories: cuckoo_includes,
        gnu_symbol_visibility: 'hidden',
        pic: true,
    ).extract_all_objects(recursive: false)
endforeach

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

cuckoo_merged = custom_target(input: cuckoo_static, output: 'cuckoo_merged.o', command: merge_archives)
cuckoo_sealed = custom_target(
    input: cuckoo_merged,
    output: 'cuckoo.o',
    command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'],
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
