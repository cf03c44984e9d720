# SPDX-License-Identifier: BSD-3-Clause

engine_support = static_library(
    'engine_support',
    'support.c',
    include_directories: lib_includes,
    dependencies: cmocka,
)

foreach name : ['calls', 'changeover', 'connection_limits', 'connections', 'floods', 'merge', 'mitigations', 'model', 'policy_model', 'race', 'rss', 'stateful', 'workers']
    test(
        'engine_' + name,
        executable(
            'test_engine_' + name,
            'test_' + name + '.c',
            link_with: engine_support,
            dependencies: [cmocka, engine],
        ),
        suite: name == 'race' ? ['engine', 'race'] : 'engine',
        # Under the thread sanitizer the race is the longest test by far, so it starts first.
        priority: name == 'race' ? 1 : 0,
        timeout: name == 'race' ? 900 : 240,
    )
endforeach

test(
    'engine_policy_parts',
    executable(
        'test_engine_policy_parts',
        'test_policy_parts.c',
        link_with: engine_support,
        dependencies: [cmocka, libcuckooflow],
    ),
    suite: 'engine',
)

test(
    'prefilter_choice',
    executable('test_prefilter_choice', 'test_prefilter_choice.c', dependencies: [cmocka, engine]),
    suite: 'unit',
)

test_talkers = executable(
    'test_engine_talkers',
    'test_talkers.c',
    link_with: engine_support,
    dependencies: [cmocka, engine],
)
test('engine_talkers', test_talkers, suite: 'engine', timeout: 240)
test('engine_talkers_race', test_talkers, args: 'no_packet_is_lost*', suite: 'race', timeout: 240)
