# SPDX-License-Identifier: BSD-3-Clause

# Nothing goes into /etc, so installing never overwrites a configuration.
install_subdir(
    meson.current_source_dir(),
    exclude_files: ['completion.bash', 'cuckooflow.service.in', 'meson.build'],
    install_dir: examples_dir,
    strip_directory: true,
)

# Not under libdir: systemd looks in lib/ on every architecture.
configure_file(
    input: 'cuckooflow.service.in',
    output: '@BASENAME@',
    configuration: installed_paths,
    install_dir: 'lib/systemd/system',
)

# bash-completion loads the file that has the name of the command.
completions_dir = get_option('datadir') / 'bash-completion/completions'
install_data('completion.bash', rename: 'cuckooflow', install_dir: completions_dir)
foreach name : ['cuckooflow-ctl', 'cuckooflow-bench']
    install_symlink(name, pointing_to: 'cuckooflow', install_dir: completions_dir)
endforeach
