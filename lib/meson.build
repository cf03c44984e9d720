# SPDX-License-Identifier: BSD-3-Clause

lib_includes = include_directories('.', 'include')

# An archive ignores visibility. So an installed one is merged into one object by this command,
# after which objcopy can make the names that are not its interface local.
merge_archives = [
    cc.cmd_array(),
    cc.get_supported_link_arguments('-flinker-output=nolto-rel'),
    get_option('b_lto') ? ['-flto'] : [],
    ['-r', '-nostdlib', '-o', '@OUTPUT@'],
    ['-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive'],
]
objcopy = find_program('objcopy')

subdir('cuckoo')
if get_option('app')
    # DPDK's flags name only its baseline CPU, so the programs run wherever DPDK does.
    dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
    jansson = dependency('jansson')
    nettle = dependency('nettle')

    # Hidden names also let the compiler inline a function that another file calls too.
    internal = {'gnu_symbol_visibility': 'hidden', 'include_directories': lib_includes, 'pic': true}
    engine_parts = []

    subdir('memory')
    subdir('text')
    subdir('stats')
    subdir('sketch')
    subdir('packet')
    subdir('track')
    subdir('classifier')
    subdir('flood')
    subdir('policy')
    subdir('formats')
    subdir('flow')
    subdir('engine')
endif
