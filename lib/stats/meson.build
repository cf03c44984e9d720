# SPDX-License-Identifier: BSD-3-Clause

stats = declare_dependency(
    link_with: static_library('stats', 'members.c', 'stats.c', dependencies: [jansson, text]),
    dependencies: [jansson, text],
)
