# SPDX-License-Identifier: BSD-3-Clause
"""Which way the source's dependencies point. A module is a C file with its header."""
import graphlib
import re

from support.programs import REPOSITORY

ROOTS = ["lib", "lib/include", "lib/cuckoo", "app/cuckooflow", "app/bench"]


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
    assert len(list(graphlib.TopologicalSorter(includes()).static_order())) > 100


def test_the_libraries_include_nothing_of_the_programs():
    library = REPOSITORY / "lib"
    assert {needed.is_relative_to(library) for module, needs in includes().items()
            for needed in needs if module.is_relative_to(library)} == {True}
