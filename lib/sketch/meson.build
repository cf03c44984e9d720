# SPDX-License-Identifier: BSD-3-Clause

libm = cc.find_library('m')
engine_parts += static_library(
    'sketch',
    'heavy_hitters.c',
    'hyperloglog.c',
    dependencies: [dpdk.partial_dependency(compile_args: true, includes: true), libm], # its CPU
    kwargs: internal,
)
sketch = declare_dependency(
    link_with: engine_parts[-1],
    include_directories: lib_includes,
    dependencies: libm,
)
