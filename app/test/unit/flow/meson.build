# SPDX-License-Identifier: BSD-3-Clause

test(
    'changeover',
    executable('test_changeover', 'test_changeover.c', dependencies: [cmocka, flow]),
    suite: 'unit',
)
