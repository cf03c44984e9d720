# SPDX-License-Identifier: BSD-3-Clause

frame_support = static_library('frames', 'frames.c', dependencies: [cmocka, packet])

foreach name : [
    'fragment_flood',
    'fragments',
    'key_text',
    'parse_burst',
    'parse_ip',
    'parse_link',
    'parse_robustness',
    'text',
]
    test(
        name,
        executable(
            'test_' + name,
            'test_' + name + '.c',
            link_with: frame_support,
            dependencies: [cmocka, packet],
        ),
        suite: 'unit',
    )
endforeach

policy_support = static_library('policy_support', 'policy_support.c', dependencies: [cmocka, formats])

foreach name : ['ban_model', 'blocklist_file', 'blocklist_model', 'rules_file', 'rules_model']
    test(
        name,
        executable(
            'test_' + name,
            'test_' + name + '.c',
            name == 'rules_model' ? 'emulated_avx512.c' : [],
            c_args: ['-Wno-psabi', '-fwrapv'], # the emulated instructions wrap, as the real ones do
            link_with: policy_support,
            dependencies: [cmocka, formats],
        ),
        suite: 'unit',
        timeout: 120,
    )
endforeach

test_source_table = executable(
    'test_source_table',
    'test_source_table.c',
    dependencies: [cmocka, policy, dependency('threads')],
)
test('source_table', test_source_table, suite: 'unit', timeout: 120)
test('source_table_race', test_source_table, args: 'threads_*', suite: 'race', timeout: 120)

test(
    'tracker_model',
    executable('test_tracker_model', 'test_tracker_model.c', dependencies: [cmocka, track]),
    suite: 'unit',
    timeout: 120,
)

test(
    'parse_tunnels',
    executable('test_parse_tunnels', 'test_parse_tunnels.c', dependencies: [cmocka, core, engine]),
    suite: 'unit',
    timeout: 120,
)

test(
    'control_lock',
    executable(
        'test_control_lock',
        'test_control_lock.c',
        '../../cuckooflow/instance/control_lock.c',
        include_directories: '../../cuckooflow',
        dependencies: [cmocka, packet, threads],
    ),
    suite: ['unit', 'race'],
)

test_state_file = executable(
    'test_state_file',
    'test_state_file.c',
    dependencies: [cmocka, core, libcuckooflow],
)
foreach version : ['1', '2', '3', '3-mitigations']
    test(
        'state_file_' + version,
        test_state_file,
        args: files('../data/version-' + version + '.state'),
        suite: 'unit',
    )
endforeach
