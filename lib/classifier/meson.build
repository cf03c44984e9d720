# SPDX-License-Identifier: BSD-3-Clause

# The flags of each vector path are the cuckoo table's, which also tells whether the CPU has them.
classifier_paths = []
foreach name, flags : host_machine.cpu_family() == 'x86_64' ? vector_paths : {}
    classifier_paths += static_library(
        'classifier_' + name,
        'match_' + name + '.c',
        c_args: flags,
        include_directories: [lib_includes, cuckoo_includes],
        gnu_symbol_visibility: 'hidden',
        pic: true,
    ).extract_all_objects(recursive: false)
endforeach

classifier_deps = [memory, packet]
engine_parts += static_library(
    'classifier',
    'bit_vectors.c',
    'classifier.c',
    'hash_tables.c',
    'match_portable.c',
    'pattern.c',
    'stages.c',
    objects: classifier_paths,
    dependencies: classifier_deps,
    kwargs: internal,
)
classifier = declare_dependency(link_with: engine_parts[-1], dependencies: classifier_deps)
