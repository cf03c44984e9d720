# SPDX-License-Identifier: BSD-3-Clause

lib_includes = include_directories('.', 'include')

subdir('cuckoo')
if get_option('app')
    # DPDK's flags name only its baseline CPU, so the programs run wherever DPDK does.
    dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
    jansson = dependency('jansson')

    subdir('stats')
    subdir('memory')
    subdir('text')
    subdir('packet')
    subdir('policy')
    subdir('formats')
    subdir('flow')
    subdir('engine')
endif
