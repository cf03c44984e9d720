# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka')

# The system tests build this for Arm. Building it here too lets the linters see it.
executable('compare_paths', 'system/compare_paths.c', dependencies: cuckoo)

subdir('unit/cuckoo')
if get_option('app')
    # Likewise: the tests that preload it build their own.
    shared_module('ethdev_spy', 'system/support/ethdev_spy.c', dependencies: dpdk,
                  build_by_default: false)

    subdir('fuzz')
    subdir('unit')
    subdir('unit/engine')
endif
