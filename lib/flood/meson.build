# SPDX-License-Identifier: BSD-3-Clause

flood_deps = [classifier, sketch, nettle, libm]
engine_parts += static_library(
    'flood',
    'challenge.c',
    'targets.c',
    'vectors.c',
    dependencies: flood_deps,
    kwargs: internal,
)
flood = declare_dependency(link_with: engine_parts[-1], dependencies: flood_deps)
