# SPDX-License-Identifier: BSD-3-Clause

packet_deps = [cuckoo, text, nettle]
engine_parts += static_library(
    'packet',
    'burst.c',
    'decap.c',
    'fragments.c',
    'key.c',
    'key_text.c',
    'link.c',
    'names.c',
    'parse.c',
    'prefix.c',
    'prefix_text.c',
    'rss.c',
    'segment.c',
    'tunnels.c',
    dependencies: packet_deps,
    kwargs: internal,
)
packet = declare_dependency(link_with: engine_parts[-1], dependencies: packet_deps)
