# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka')

# The system tests build this for Arm. Building it here too lets the linters see it.
executable('compare_paths', 'system/compare_paths.c', dependencies: cuckoo)

subdir('unit/cuckoo')
if get_option('app')
    # Likewise: the tests that preload these build their own.
    foreach layer : ['ethdev_spy', 'fake_card']
        shared_module(layer, 'system/support' / layer + '.c', dependencies: dpdk,
                      build_by_default: false)
    endforeach

    subdir('fuzz')
    subdir('unit')
    subdir('unit/engine')
endif
