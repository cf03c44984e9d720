# SPDX-License-Identifier: BSD-3-Clause
"""Which way the source's dependencies point. A module is a C file with its header."""
import graphlib
import re

from support.programs import CUCKOOFLOW, REPOSITORY

ROOTS = ["lib", "lib/include", "lib/cuckoo", "app/cuckooflow", "app/bench"]
# The public header, and the parts of lib/ that know nothing of the engine.
COMMON = ["include", "memory", "packet", "sketch", "stats", "text"]


def includes():
    """For each module, the others that it includes."""
    graph = {}
    for path in [*REPOSITORY.glob("lib/**/*.[ch]"), *REPOSITORY.glob("app/**/*.[ch]")]:
        needs = graph.setdefault(path.with_suffix(""), set())
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            places = [path.parent, *(REPOSITORY / root for root in ROOTS)]
            header = next(place / name for place in places if (place / name).exists())
            needs |= {header.resolve().with_suffix("")} - {path.with_suffix("")}
    return graph


def test_no_modules_include_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(includes()).static_order())) > 50


def test_the_libraries_include_nothing_of_the_programs():
    library = REPOSITORY / "lib"
    assert {needed.is_relative_to(library) for module, needs in includes().items()
            for needed in needs if module.is_relative_to(library)} == {True}


def test_the_daemon_and_its_client_include_nothing_private_to_the_engine():
    common = [REPOSITORY / "lib" / name for name in COMMON]
    users = [*common, REPOSITORY / "app/cuckooflow", REPOSITORY / "app/ctl"]
    needed = {needed for module, needs in includes().items() for needed in needs
              if any(map(module.is_relative_to, users))}
    assert len(needed) > 50
    assert [module for module in needed if not any(map(module.is_relative_to, users))] == []


def test_the_daemon_takes_the_engine_from_the_shared_library(sandbox):
    assert "[libcuckooflow.so.1]" in sandbox.run("readelf", "--dynamic", CUCKOOFLOW).stdout
    kinds = re.findall(r" (\w) cuckooflow_\w+$", sandbox.run("nm", CUCKOOFLOW).stdout, re.MULTILINE)
    assert set(kinds) == {"U"}
