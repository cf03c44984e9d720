# SPDX-License-Identifier: BSD-3-Clause
"""What `meson install` leaves: programs, examples, the unit, man pages and bash completion."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from support.programs import BUILD, REPOSITORY
from support.tables import column, parse_rows

PROGRAMS = ["cuckooflow", "cuckooflow-ctl", "cuckooflow-bench"]
ACTIONS = "pass drop forward: balance: cutoff: limit: limit-src:"
TAB, INSERT_ALL, LINE_START = "\t", "\x1b*", "\x01"  # keys of readline


def build_option(name):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


@pytest.fixture(scope="module")
def prefix():
    return Path(build_option("prefix"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    destination, build = map(tmp_path_factory.mktemp, ["root", "build"])
    # Links to the build, but with logs of its own: `ninja uninstall` goes by the last install's.
    (build / "meson-logs").mkdir()
    for path in BUILD.iterdir():
        if path.name != "meson-logs":
            (build / path.name).symlink_to(path)
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet",
                    "--destdir", destination], check=True)
    return destination


@pytest.fixture
def tree(root, prefix):
    return root / prefix.relative_to("/")


@pytest.fixture
def shell(sandbox, tree):
    """Runs a command for a user who has the tree installed, and returns what it printed."""
    def run(*words, **how):
        return sandbox.run("env", f"PATH={tree}/bin:/usr/bin:/bin", f"HOME={sandbox.directory}",
                           f"MANPATH={tree}/share/man", f"XDG_DATA_DIRS={tree}/share",
                           "MANWIDTH=80", "LC_ALL=C.UTF-8", "INPUTRC=/dev/null", *words, **how)
    return run


@pytest.fixture
def typed(sandbox, shell):
    """Types keys into an interactive bash, and returns the line that they made."""
    for name in ("day.pcap", "flows.csv"):
        sandbox.write(name, "")

    def press(keys):
        session = (". /usr/share/bash-completion/bash_completion\n"
                   f"{keys}'{LINE_START}echo '\n")
        return shell("bash", "--norc", "-i", feed=session.encode(),
                     start_new_session=True).stdout.rstrip("\n")
    return press


def test_the_installed_example_gives_the_output_in_the_readme(shell, tree):
    examples = tree / "share/cuckooflow/examples"
    result = shell("cuckooflow", "replay", examples / "story.pcap", "--protect=192.0.2.0/24",
                   "--flood-threshold=500pps")
    totals = result.stdout.partition("\ndecided by")[0]
    assert "27,678 packets" in totals
    assert totals in (tree / "share/doc/cuckooflow/README.md").read_text()


@pytest.mark.parametrize("library, scope",
                         [("libcuckooflow.so", "--dynamic"), ("libcuckooflow.a", "--extern-only")])
def test_the_engine_exports_the_functions_of_its_header(shell, tree, library, scope):
    declared = re.findall(r"^CUCKOOFLOW_API [^(]*\b(cuckooflow_\w+)\(",
                          (tree / "include/cuckooflow.h").read_text(), re.MULTILINE)
    symbols = shell("nm", scope, "--defined-only", *tree.rglob(library)).stdout
    assert "cuckooflow_classify" in declared
    assert set(re.findall(r"^[0-9a-f]+ \w (\S+)$", symbols, re.MULTILINE)) == set(declared)


@pytest.fixture(params=[False, True], ids=["shared", "static"])
def example(request, shell, tree):
    """Builds an example program as its comment says, runs it, and returns what it printed."""
    static = request.param
    [package] = tree.rglob("cuckooflow.pc")
    libraries, examples = package.parents[1], tree / "share/cuckooflow/examples"
    flags = shell(f"PKG_CONFIG_PATH={package.parent}", "pkg-config", "--cflags", "--libs",
                  f"--define-variable=prefix={tree}", *["--static"] * static, "cuckooflow").stdout
    if static:
        flags = flags.replace("-lcuckooflow", "-l:libcuckooflow.a")
    sanitizers = build_option("b_sanitize")

    def run(name, library, *words):
        shell("cc", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", name, examples / f"{name}.c",
              *flags.split(), library, *[f"-fsanitize={sanitizers}"] * (sanitizers != "none"))
        return shell(*[f"LD_LIBRARY_PATH={libraries}"] * (not static), f"./{name}", *words).stdout
    return run


def test_the_example_of_two_workers_keeps_each_flow_whole(example):
    *records, last = example("workers", "-pthread").splitlines()
    assert [line.partition(": ")[2] for line in records] == [
        "100 packets one way, 100 the other"] * 8
    assert last == "800 were handed over"


def test_the_example_of_a_capture_prints_what_replay_records(sandbox, example, tree):
    capture = tree / "share/cuckooflow/examples/demo.pcap"
    printed = example("flows", "-lpcap", capture)
    sandbox.replay(capture, "--learn")
    for name in ("packets", "bytes"):
        assert column(parse_rows(printed), name) == column(sandbox.records(), name) != {}


def test_no_configuration_and_no_build_file_is_installed(root, tree):
    files = [path for path in root.rglob("*") if path.is_file()]
    assert {path.relative_to(tree).parts[0] for path in files} <= {
        "bin", "include", "lib", "lib64", "share"}
    assert not [path for path in files if path.suffix in (".build", ".in", ".h2m", ".py")]


def test_the_whole_manual_is_installed(tree):
    assert ({path.name for path in tree.glob("share/doc/cuckooflow/docs/*.md")}
            == {path.name for path in REPOSITORY.glob("docs/*.md")})


@pytest.mark.parametrize("pattern", ["lib/systemd/system/*.service", "share/man/man1/*"])
def test_the_paths_that_files_name_are_installed(root, prefix, tree, pattern):
    text = "".join(path.read_text() for path in tree.glob(pattern)).replace("\\-", "-")
    named = re.findall(rf"{prefix}/[\w/.-]*\w", text)
    assert named and not re.search(r"@\w+@", text)
    assert [path for path in named if not (root / path[1:]).exists()] == []


def test_systemd_rates_the_units_exposure_under_5(shell, tree):
    [unit] = tree.glob("lib/systemd/system/*.service")
    rating = shell("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", rating.stdout)[1]) < 5
    assert unit.name not in rating.stderr  # as for a setting that it ignores


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_entry_of_the_help_is_one_of_the_man_page(shell, program):
    entries = re.findall(r"^  (-.+?|[a-z]+(?: [A-Z[].*?)?)(?:  |$)",
                         shell(program, "--help").stdout, re.MULTILINE)
    page = shell("man", "--warnings", program)
    assert page.stderr == ""
    assert len(entries) > 5
    for entry in entries:
        assert re.search(rf"^ {{5,7}}{re.escape(entry)}( |$)", page.stdout, re.MULTILINE), entry


@pytest.mark.parametrize("name, source", [("cuckooflow-files", "files"), ("cuckoo", "library"),
                                          ("cuckooflow.3", "embedding")])
def test_man_pages_have_what_the_tables_of_the_manual_have(shell, name, source):
    manual = (REPOSITORY / f"docs/{source}.md").read_text()
    page = shell("man", "--warnings", name)
    assert page.stderr == ""
    assert "](" not in page.stdout and "|--" not in page.stdout
    for term in re.findall(r"^\| `([^`]+)`.*\n(?!\|-)", manual, re.MULTILINE):
        assert term in page.stdout


@pytest.mark.parametrize("line, offered", [
    ("cuckooflow --no", "--no-huge --no-pci"),
    ("cuckooflow --no-huge -- --rss", "--rss-ip --rss-tcp --rss-udp"),
    ("cuckooflow -- --port-topology ", "paired chained loop"),
    ("cuckooflow replay --table cuckoo ", "day.pcap flows.csv dpdk"),  # the sandbox has that
    ("cuckooflow replay day.pcap --r", "--rules --records --report"),
    ("cuckooflow diff day.pcap --vs --ch", "--changes"),
    ("cuckooflow explain ", "tcp udp sctp icmp"),
    ("cuckooflow-ctl top --by ", "src dst sport dport src/ dst/"),
    ("cuckooflow-bench pipeline r", "replay rules"),
    ("cuckooflow replay day.pcap --default-action ", ACTIONS),
    ("cuckooflow replay day.pcap --ipfix ", "udp:// tcp://"),
    ("cuckooflow replay day.pcap --capacity ", ""),
    ("cuckooflow-ctl -f edge re", "reload replace report"),
    ("cuckooflow-ctl get ", "tcp udp sctp icmp"),
    ("cuckooflow-ctl load flows.csv --action ", ACTIONS),
    ("cuckooflow-ctl add --ttl 5 tcp 2001:db8::1 1 2001:db8::2 2 ", ACTIONS),
    ("cuckooflow-ctl del tcp 192.0.2.1 1 192.0.2.2 2 ", ""),
    ("cuckooflow-ctl stats --", "--watch --file-prefix --socket --zone --json --help --version"),
    ("cuckooflow-bench l", "load lookup"),
    ("cuckooflow-bench --json lookup ip", "ipv4 ipv6"),
    ("cuckooflow-bench load ", ""),
])
def test_completion_offers(typed, line, offered):
    before = line.rpartition(" ")[0]
    assert sorted(typed(line + INSERT_ALL).removeprefix(before).split()) == sorted(offered.split())


@pytest.mark.parametrize("line, added", [
    ("cuckooflow rep", "lay "),
    ("cuckooflow check --flows f", "lows.csv "),
    ("cuckooflow check --flows=f", "lows.csv "),
    ("cuckooflow replay day.pcap --table=r", "te_hash "),
    ("cuckooflow -- --default-action fo", "rward:"),
    ("cuckooflow -- --default-action forward:", ""),
    ("cuckooflow -- --wri", ""),
    ("cuckooflow-ctl load f", "lows.csv "),
    ("cuckooflow-ctl add --la", "bel "),
    ("cuckooflow-ctl mitigate proto=udp sp", "ort="),
    ("cuckooflow-ctl mitigate proto=tcp --ch", "allenge "),
    ("cuckooflow-bench --q", "uick "),
])
def test_tab_completes(typed, line, added):
    assert typed(line + TAB) == line + added
