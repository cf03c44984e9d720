# SPDX-License-Identifier: BSD-3-Clause

packet_deps = [cuckoo, text, dependency('nettle')]
packet = declare_dependency(
    link_with: static_library(
        'packet',
        'burst.c',
        'fragments.c',
        'key_display.c',
        'key_text.c',
        'parse.c',
        dependencies: packet_deps,
    ),
    dependencies: packet_deps,
)
