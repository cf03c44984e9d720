# SPDX-License-Identifier: BSD-3-Clause

# This part needs no DPDK.
engine_parts += static_library('headroom', 'headroom.c', kwargs: internal)
headroom = declare_dependency(link_with: engine_parts[-1], include_directories: lib_includes)

memory_deps = [cuckoo, dpdk, headroom]
engine_parts += static_library('memory', 'huge_pages.c', dependencies: memory_deps, kwargs: internal)
memory = declare_dependency(link_with: engine_parts[-1], dependencies: memory_deps)
