# SPDX-License-Identifier: BSD-3-Clause

# Users build it against the installed library. Building it here too lets the linters see it.
executable(
    'flows',
    'flows.c',
    dependencies: [libcuckooflow, dependency('libpcap', include_type: 'system')],
)
install_data('flows.c', install_dir: examples_dir)
