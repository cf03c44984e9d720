# SPDX-License-Identifier: BSD-3-Clause
# Man pages are generated, so that nothing is written twice. Without a generator, they are left out.

release = 'cuckooflow ' + meson.project_version()

# A program's page is its --help, with the sections of its .h2m file. That takes running it.
help2man = find_program('help2man', native: true, required: false)
have_program_pages = help2man.found() and not meson.is_cross_build()
foreach program : have_program_pages ? [cuckooflow, cuckooflow_ctl, cuckooflow_bench] : []
    name = program.name()
    sections = configure_file(
        input: name + '.h2m',
        output: '@PLAINNAME@',
        configuration: installed_paths,
    )
    custom_target(
        output: name + '.1',
        input: sections,
        command: [help2man, '--no-info', '--source', release, '-i', '@INPUT@', program],
        capture: true,
        install: true,
        install_dir: get_option('mandir') / 'man1',
    )
endforeach

# The others are pages of the manual.
lowdown = find_program('lowdown', native: true, required: false)
manual_pages = [
    ['files.md', 'cuckooflow-files', '5', 'the flows, rules, blocklists and records of cuckooflow'],
    ['library.md', 'cuckoo', '3', 'cuckoo hash tables and cuckoo filters with lock-free readers'],
    ['embedding.md', 'cuckooflow', '3', 'the packet classifier of cuckooflow, as a C library'],
]
foreach page : lowdown.found() ? manual_pages : []
    custom_target(
        output: page[1] + '.' + page[2],
        input: ['from_markdown.py', '..' / page[0]],
        command: [python, '@INPUT@', page[1], page[2], page[3], release, lowdown],
        capture: true,
        install: true,
        install_dir: get_option('mandir') / 'man' + page[2],
    )
endforeach

summary({'programs': have_program_pages, 'files and libraries': lowdown.found()}, section: 'Man pages')
