# SPDX-License-Identifier: BSD-3-Clause

fuzz_support = static_library('fuzz_support', 'sandbox.c', 'support.c', dependencies: core)

# Every build compiles the targets. Only clang can link them, when scripts/fuzz asks for it.
foreach name : [
    'blocklist', 'capture', 'config', 'control', 'flows', 'packets', 'request', 'rules', 'state',
    'telemetry', 'tracker',
]
    executable(
        'fuzz_' + name,
        link_whole: static_library('target_' + name, 'fuzz_' + name + '.c', dependencies: core),
        link_with: fuzz_support,
        link_args: '-fsanitize=fuzzer',
        dependencies: [core, engine],
        build_by_default: false,
    )
endforeach
