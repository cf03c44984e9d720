# SPDX-License-Identifier: BSD-3-Clause

install_subdir(
    meson.current_source_dir(),
    exclude_directories: 'man',
    exclude_files: 'meson.build',
    install_dir: docs_dir / 'docs',
    strip_directory: true,
)
subdir('man')
