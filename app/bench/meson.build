# SPDX-License-Identifier: BSD-3-Clause

# Without libbloom, the filter suite compares sizes with no peer.
bloom = cc.find_library('bloom', has_headers: 'bloom.h', required: false)

# Without libcuckoo or a C++ compiler, the lookup suite skips that peer.
have_libcuckoo = (
    add_languages('cpp', native: false, required: false)
    and meson.get_compiler('cpp').has_header('libcuckoo/cuckoohash_map.hh')
)
libcuckoo = declare_dependency(
    sources: have_libcuckoo ? files('lookup/libcuckoo_map.cpp') : [],
    compile_args: '-DHAVE_LIBCUCKOO=@0@'.format(have_libcuckoo.to_int()),
)

cuckooflow_bench = executable(
    'cuckooflow-bench',
    'eal.c',
    'free_memory.c',
    'keys.c',
    'main.c',
    'measure.c',
    'results.c',
    'filter/filter_speed.c',
    'filter/filter_trial.c',
    'filter/suite_filter.c',
    'load/suite_load.c',
    'lookup/filled_table.c',
    'lookup/lookup_bench.c',
    'lookup/lookup_churn.c',
    'lookup/lookup_headline.c',
    'lookup/lookup_libcuckoo.c',
    'lookup/lookup_lines.c',
    'lookup/lookup_readers.c',
    'lookup/lookup_scale.c',
    'lookup/lookup_worker.c',
    'lookup/queries.c',
    'lookup/second_core.c',
    'lookup/suite_lookup.c',
    'pipeline/child.c',
    'pipeline/live_worker.c',
    'pipeline/pipeline_bans.c',
    'pipeline/pipeline_connections.c',
    'pipeline/pipeline_forward.c',
    'pipeline/pipeline_growth.c',
    'pipeline/pipeline_latency.c',
    'pipeline/pipeline_learn.c',
    'pipeline/pipeline_parse.c',
    'pipeline/pipeline_replay.c',
    'pipeline/pipeline_rules.c',
    'pipeline/rule_sets.c',
    'pipeline/scratch.c',
    'pipeline/suite_pipeline.c',
    'pipeline/traffic.c',
    'update/suite_update.c',
    'update/updater_cuckoo.c',
    'update/updater_rte_hash.c',
    c_args: ['-DALLOW_EXPERIMENTAL_API', '-DHAVE_LIBBLOOM=@0@'.format(bloom.found().to_int())],
    dependencies: [
        bloom,
        cuckoo,
        engine,
        libcuckoo,
        jansson,
        cc.find_library('m', required: false),
    ],
    install: true,
)
