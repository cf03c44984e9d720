# SPDX-License-Identifier: BSD-3-Clause

memory_deps = [cuckoo, dpdk]
engine_parts += static_library('memory', 'huge_pages.c', dependencies: memory_deps, kwargs: internal)
memory = declare_dependency(
    link_with: engine_parts[-1],
    include_directories: lib_includes,
    dependencies: memory_deps,
)
