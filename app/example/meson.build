# SPDX-License-Identifier: BSD-3-Clause

# Users build them against the installed library. Building them here too lets the linters see them.
executable(
    'flows',
    'flows.c',
    dependencies: [libcuckooflow, dependency('libpcap', include_type: 'system')],
)
executable('workers', 'workers.c', dependencies: [libcuckooflow, threads])
install_data('flows.c', 'workers.c', install_dir: examples_dir)
