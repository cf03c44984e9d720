# SPDX-License-Identifier: BSD-3-Clause

project(
    'cuckooflow',
    'c',
    version: '0.3.0',
    license: 'BSD-3-Clause',
    meson_version: '>= 0.61',
    default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-DCUCKOOFLOW_VERSION="@0@"'.format(meson.project_version()),
    cc.get_supported_arguments(
        # DPDK's baseline CPU would otherwise choose BSF for every mask, which is slow on AMD.
        '-mtune=generic',
        '-Wformat=2',
        '-Wno-format-nonliteral',
        '-Wno-missing-field-initializers',
        '-Wmissing-prototypes',
        '-Wshadow',
        '-Wstrict-prototypes',
        '-Wundef',
        '-Wvla',
        '-Wwrite-strings',
    ),
    language: 'c',
)

threads = dependency('threads')
examples_dir = get_option('datadir') / 'cuckooflow/examples'

subdir('lib')
subdir('app')
if get_option('app')
    python = find_program('python3')
    docs_dir = get_option('datadir') / 'doc/cuckooflow'
    installed_paths = {
        'bindir': get_option('prefix') / get_option('bindir'),
        'docs': get_option('prefix') / docs_dir / 'docs',
        'examples': get_option('prefix') / examples_dir,
    }

    subdir('config')
    subdir('docs')
    install_data('LICENSE', 'README.md', install_dir: docs_dir)

    # Made here, so that they are at the top of build/.
    foreach capture : ['demo.pcap', 'story.pcap']
        custom_target(
            input: 'scripts/make_demo_capture.py',
            output: capture,
            command: [python, '@INPUT@', '@OUTPUT@'],
            install: true,
            install_dir: examples_dir,
        )
    endforeach
endif
