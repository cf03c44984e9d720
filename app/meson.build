# SPDX-License-Identifier: BSD-3-Clause

if get_option('app')
    subdir('cuckooflow')
    subdir('ctl')
    subdir('bench')
    subdir('example')

    # Links at the top of the build directory, which are easier to type.
    foreach program : ['cuckooflow/cuckooflow', 'ctl/cuckooflow-ctl', 'bench/cuckooflow-bench']
        run_command('ln', '-sf', 'app' / program, meson.project_build_root(), check: true)
    endforeach
endif
if get_option('tests')
    subdir('test')
endif
