# SPDX-License-Identifier: BSD-3-Clause

# A few tests look at the library's private structures.
cuckoo_private_includes = include_directories('../../../../lib/cuckoo')
cuckoo_test_support = static_library(
    'cuckoo_test_support',
    'support.c',
    include_directories: cuckoo_private_includes,
    dependencies: [cmocka, cuckoo.partial_dependency(includes: true)],
)

# Sanitizers are many times slower, and need less luck to see a fault.
race_options = {
    'sources': ['race.c'],
    'c_args': ['-DRACE_EFFORT=@0@'.format(get_option('b_sanitize') == 'none' ? 20 : 1)],
    'suite': ['cuckoo', 'race'],
}
# The library is compiled once more, with its atomic loads and stores sent to the stepper.
stepped_options = {
    'sources': ['stepper.c', cuckoo_sources],
    'c_args': ['-include', meson.current_source_dir() / 'stepped_atomics.h'],
}

foreach name, options : {
    'cpu_paths': {},
    'errors': {},
    'false_positives': {},
    'filter_faults': {},
    'filter_model': {},
    'filter_race': race_options,
    'interleavings': stepped_options,
    'prefilter': {},
    'table_entries': {},
    'table_faults': {},
    'table_growth': {},
    'table_model': {},
    'table_race': race_options,
    'table_room': {},
}
    test(
        'cuckoo_' + name,
        executable(
            'test_cuckoo_' + name,
            'test_' + name + '.c',
            options.get('sources', []),
            c_args: options.get('c_args', []),
            include_directories: cuckoo_private_includes,
            link_with: cuckoo_test_support,
            dependencies: [cmocka, cuckoo, threads],
        ),
        suite: options.get('suite', 'cuckoo'),
        timeout: 300,
    )
endforeach
