# SPDX-License-Identifier: BSD-3-Clause

stats = declare_dependency(
    link_with: static_library('stats', 'stats.c', dependencies: jansson,
                              include_directories: lib_includes),
    include_directories: lib_includes,
    dependencies: jansson,
)
