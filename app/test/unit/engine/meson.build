# SPDX-License-Identifier: BSD-3-Clause

engine_support = static_library('engine_support', 'support.c', dependencies: [cmocka, engine])

foreach name : ['calls', 'changeover', 'connections', 'model', 'policy_model', 'race', 'stateful']
    test(
        'engine_' + name,
        executable(
            'test_engine_' + name,
            'test_' + name + '.c',
            link_with: engine_support,
            dependencies: [cmocka, engine],
        ),
        suite: name == 'race' ? ['engine', 'race'] : 'engine',
        timeout: 240,
    )
endforeach
