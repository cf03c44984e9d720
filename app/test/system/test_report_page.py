# SPDX-License-Identifier: BSD-3-Clause
"""--report as an HTML page, as Chromium shows it."""
import json
import os
import shlex
import tempfile

import pytest

from support.browser import LAPTOP, PHONE, Browser
from support.captures import at
from support.file_ports import file_ports
from support.instance import Instance, endless_port
from support.packets import ARP_FRAME, DNS, MALFORMED_FRAME, UDP, WEB, Flow
from support.programs import BUILD, CUCKOOFLOW, assert_one_message, wait_until
from support.tables import FLOWS_HEADER

REPORT = "--report=report.html"
DAY = 86400
VICTIM = "10.8.0.1"
THRESHOLD = "--flood-threshold=100pps"
NTP_RULE = "udp,any,123,any,any,drop,NTP"

# Labels that overlap, are too small, or are off the screen, and a page that scrolls sideways.
LAYOUT_FAULTS = """(() => {
  const width = document.documentElement.clientWidth;
  const faults = document.documentElement.scrollWidth > width ? ["scrolls sideways"] : [];
  const labels = [...document.querySelectorAll("svg text, .lane span")]
    .filter(label => label.getBoundingClientRect().width > 0);
  for (const label of labels) {
    const a = label.getBoundingClientRect();
    const overlaps = labels.filter(other => other != label)
      .map(other => other.getBoundingClientRect())
      .some(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    if (overlaps || a.left < 0 || a.right > width || a.height < 11)
      faults.push(label.textContent);
  }
  return faults;
})()"""

# The least WCAG contrast of any text, and the luminance of the page's ground.
CONTRAST = """(() => {
  const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(value => value / 255)
    .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0);
  const ground = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour == "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : luminance(colour);
  };
  const ratios = [...document.querySelectorAll("body *")]
    .filter(element => [...element.childNodes].some(node => node.data?.trim()))
    .map(element => {
      const style = getComputedStyle(element);
      const ink = luminance(element instanceof SVGElement ? style.fill : style.color);
      const ratio = (ink + 0.05) / (ground(element) + 0.05);
      return Math.max(ratio, 1 / ratio);
    });
  return [Math.min(...ratios), ground(document.body)];
})()"""


@pytest.fixture(scope="module")
def browser():
    with tempfile.TemporaryDirectory(prefix="cf", dir="/tmp", ignore_cleanup_errors=True) as home:
        chromium = Browser(home)
        yield chromium
        chromium.close()


@pytest.fixture
def show(sandbox, browser):
    """Opens the report at a phone's width, checks what holds for all, and gives its summary."""
    def open_report():
        path = sandbox / "report.html"
        assert path.stat().st_size < 1_000_000
        assert "{{" not in path.read_text("utf-8")
        for width in LAPTOP, PHONE:
            browser.open(path, width)
            assert browser.evaluate(LAYOUT_FAULTS) == []
        assert browser.requests() == [path.as_uri()]
        assert browser.texts("script, link, img, [href], [src]") == []
        return browser.texts("#summary")[0]
    return open_report


def ordinary(seconds, rate=10):
    frames = [Flow(UDP, "10.0.0.1", 5000, f"10.1.0.{n}", 53).frame() for n in range(10)]
    return [at(n / rate, frames[n % 10]) for n in range(round(seconds * rate))]


def flood(begin, end, victim=VICTIM, sources=200, rate=200):
    frames = [Flow(UDP, f"10.9.{n}.1", 123, victim, 80).frame() for n in range(sources)]
    return [at(begin + n / rate, frames[n % sources]) for n in range((end - begin) * rate)]


def capture(sandbox, frames):
    return sandbox.capture(sorted(frames, key=lambda frame: frame.time))


def rules_file(sandbox, name, *rows):
    return "--rules=" + sandbox.write(name, "\n".join([FLOWS_HEADER, *rows, ""]))


def rate_labels(browser, chart="Packets-after"):
    return browser.texts(f"#chart-{chart} .grid + text")


def test_the_demo_names_the_flood_on_the_first_screen_and_is_legible(sandbox, browser, show):
    sandbox.replay(BUILD / "story.pcap", REPORT, "--protect=192.0.2.0/24",
                   "--flood-threshold=500pps")
    summary = show()
    for words in ("Flood 1 at 192.0.2.10", "From 00:01:10 to 00:01:30, for 20 seconds",
                  "NTP reflection: proto=udp sport=123", "by mitigations"):
        assert words in summary
    assert len(browser.texts("#summary li")) == 1 and browser.texts("pre") == []
    assert len(browser.texts("#flows td:first-child")) == 10
    browser.open(sandbox / "report.html", LAPTOP)
    assert browser.evaluate("summary.getBoundingClientRect().bottom") < 700
    for scheme, media in ("light", "screen"), ("dark", "screen"), ("dark", "print"):
        browser.emulate(scheme, media)
        least, ground = browser.evaluate(CONTRAST)
        assert least >= 4.5
        assert (ground < 0.1) == ((scheme, media) == ("dark", "screen"))


@pytest.mark.parametrize("options, verb", [([], "was"), (["--dry-run"], "would be")])
def test_each_flood_says_what_dropped_it_or_what_would(sandbox, browser, show, options, verb):
    frames = ordinary(60) + flood(20, 25) + flood(22, 30, "172.16.0.1", sources=2)
    sandbox.replay(capture(sandbox, frames), REPORT, THRESHOLD, *options,
                   rules_file(sandbox, "r.csv", f"udp,any,123,{VICTIM},any,drop,NTP",
                              f"{WEB},drop,"))
    show()
    stopped, missed = browser.texts(".incident")
    assert f"at {VICTIM}: 100% {verb} dropped" in stopped and "by “NTP” at r.csv:2" in stopped
    assert f"at 172.16.0.1: nothing {verb} dropped" in missed and "for 8 seconds" in missed
    command, = browser.texts("pre")
    assert shlex.split(command)[:2] == ["cuckooflow-ctl", "mitigate"]
    assert {"src=10.9.0.1 10.9.1.1", "dst=172.16.0.1"} < set(shlex.split(command))
    assert browser.texts("#chart-Packets-after .lane") == ["flood 1", "flood 2"]
    assert browser.texts("#rules li") == ["r.csv:3 drop"]


def test_a_flood_of_one_source_that_outlasts_the_capture(sandbox, show):
    sandbox.replay(capture(sandbox, flood(0, 12, sources=1)), REPORT, THRESHOLD)
    summary = show()
    for words in "had not ended", "from one source", "src=10.9.0.1", f"--protect {VICTIM}":
        assert words in summary


def test_a_busy_conversation_is_no_flood(sandbox, show):
    burst = [at(20 + n / 1000, (DNS.reversed() if n % 2 else DNS).frame()) for n in range(5000)]
    sandbox.replay(capture(sandbox, ordinary(60) + burst), REPORT, THRESHOLD)
    assert "No flood of IP packets was found" in show()


def test_drops_are_traced_to_their_rules_however_many(sandbox, browser, show):
    flows = [DNS._replace(sport=port) for port in range(1, 301)]
    sandbox.replay(sandbox.capture([WEB.frame()] * 50 + [flow.frame() for flow in flows]), REPORT,
                   rules_file(sandbox, "r.csv", f"{WEB},cutoff:1,",
                              *(f"{flow},drop," for flow in flows)), "--learn")
    summary = show()
    assert "49 by r.csv:2 cutoff:1" in summary and "296 by 296 more" in summary
    assert "1 by r.csv:101" in summary and "not trace" not in summary


@pytest.mark.parametrize("seconds, words, rates, times", [
    ([], "No packets came.", [], [0, 0]),
    ([0], "1 packet (40 B) came at", ["0", "0.5", "1"], [6, 11]),
    ([0, 0.0002], "over 0.2 milliseconds", ["0", "5k", "10k"], [5, 11]),
    (range(291), "over 4 minutes 50 seconds", ["0", "0.5", "1", "1.5", "2"], [5, 10]),
    (range(0, 30 * DAY, 3600), "over 29 days 23 hours", ["0", "0.5", "1", "1.5"], [5, 10]),
], ids=["empty", "one packet", "brief", "minutes", "month"])
def test_the_axes_fit_the_capture(sandbox, browser, show, seconds, words, rates, times):
    sandbox.replay(sandbox.capture([at(time, WEB.frame()) for time in seconds]), REPORT)
    assert words in show()
    assert rate_labels(browser) == rates
    assert [len(set(browser.texts(f"#chart-Packets-after .{screen} text")))
            for screen in ("narrow", "wide")] == times


@pytest.mark.parametrize("seconds", [50.02, 50.32])
def test_a_partly_filled_last_bucket_is_no_dip_and_no_peak(sandbox, browser, show, seconds):
    sandbox.replay(capture(sandbox, ordinary(seconds, rate=100)), REPORT)
    show()
    outline = browser.evaluate("document.querySelector('clipPath path').getAttribute('d')")
    heights = [100 - float(step.split("H")[0]) for step in outline.split("V")[1:]]
    assert max(heights) < 1.05 * min(heights[:len(heights) // 2])


def test_packets_without_a_flow_are_explained(sandbox, show):
    sandbox.replay(sandbox.capture([ARP_FRAME, ARP_FRAME, MALFORMED_FRAME]), REPORT,
                   "--non-ip-action=drop")
    summary = show()
    assert "2 packets (67%) were not IP" in summary and "1 packet (33%) had bad or cut" in summary
    assert "2 by the action for non-IP packets" in summary
    assert "1 by the action for malformed packets" in summary and "not trace" not in summary


def test_labels_and_file_names_stay_text(sandbox, browser, show):
    label = "</td><script>x</script><img src=x>&lt;" + "W" * 150
    name = os.fsdecode(b'</title><b id="x">\x1b\xff\xe2\x80\xae.pcap'.replace(b"/", b""))
    sandbox.replay(sandbox.capture([WEB.frame()], name), REPORT, "--learn",
                   rules_file(sandbox, "<i>\u202e.csv", f"{WEB},drop,{label}"))
    summary = show()
    assert label in summary and "<i>" in summary
    assert '<title><b id="x">' in browser.texts("header")[0]
    assert not {"\x1b", "\u202e"} & set(browser.texts("html")[0])


def test_the_page_is_small_whatever_the_input(sandbox, browser, show):
    folder = "/".join(["&" * 250] * 8)
    (sandbox / folder).mkdir(parents=True)
    flows = [DNS._replace(sport=port) for port in range(1, 3001)]
    captures = [sandbox.capture([at(n, flows[n].frame())], f"{folder}/{n}") for n in range(200)]
    old, new = (rules_file(sandbox, f"{folder}/{action}.csv",
                           *(f"{flow},{action},{'&' * 255}" for flow in flows))
                for action in ("pass", "drop"))
    sandbox.run(CUCKOOFLOW, "diff", *captures, old, REPORT, "--vs", new)
    show()
    assert "and 197 more" in browser.texts("header")[0]
    assert browser.texts("#rules h3")[0].endswith("matched nothing: 2,800")


def test_a_diff_shows_what_would_change_on_one_scale(sandbox, browser, show):
    command = CUCKOOFLOW, "diff", capture(sandbox, ordinary(60) + flood(20, 25)), REPORT
    sandbox.run(*command, THRESHOLD, "--vs", THRESHOLD, rules_file(sandbox, "new.csv", NTP_RULE))
    assert "1,000 packets would be newly dropped" in show()
    assert "drop by “NTP” at new.csv:2" in browser.texts("article")[0]
    assert "The old policy drops 0% of it" in browser.texts(".incident")[0]
    assert rate_labels(browser, "Packets-before") == rate_labels(browser) != []
    assert browser.texts("#totals tr:last-child td") == ["Dropped", "0", "1,000"]
    sandbox.run(*command, "--vs", "--learn")
    assert "Nothing would change" in show()


def test_a_run_on_ports_gets_a_page(sandbox, show):
    rules = sandbox.rules(f"{DNS},drop")
    sandbox.run_ports(file_ports(sandbox, [DNS.frame(), WEB.frame()], []), REPORT, rules)
    assert "1 (50%) was dropped: 1 by rules.csv:2" in show()
    app = Instance(sandbox, [endless_port(sandbox, [DNS])], REPORT, rules)
    app.wait_for_more("packets")
    app.stop()
    assert "(100%) were dropped" in show()


def test_the_client_writes_the_report_of_a_run_that_goes_on(sandbox, browser, show):
    app = Instance(sandbox, [endless_port(sandbox, [DNS])], sandbox.rules(f"{DNS},drop"), "--learn")
    app.wait_for_more("packets")
    app.ctl("report", "report.html")
    summary = show()
    assert "still going on" in summary and "by rules.csv:2" in summary
    assert "takes --protect" in summary and "only with --talkers" in browser.texts("#talkers")[0]
    assert len(browser.texts("figure")) == 2 and len(browser.texts("#flows td:first-child")) == 1
    assert app.ctl("report", "-").stdout.startswith("<!DOCTYPE html>")
    assert_one_message(app.ctl("report", "absent/report.html", status=1), "cannot write")
    app.stop()


def test_the_report_of_a_live_flood(sandbox, show):
    app = Instance(sandbox, [endless_port(sandbox, [DNS._replace(sport=123, dport=5000)])],
                   f"--protect={DNS.dst}", THRESHOLD)

    def incidents():
        app.ctl("report", "report.json")
        return json.loads((sandbox / "report.json").read_text())["incidents"]
    assert wait_until(incidents)[0]["target"] == DNS.dst
    app.ctl("report", "report.html")
    assert f"Flood 1 at {DNS.dst}" in show()
    app.stop()


def test_a_run_on_files_says_what_its_charts_need(sandbox, browser, show):
    app = Instance(sandbox, file_ports(sandbox, [WEB.frame()]))
    wait_until(lambda: app.stats()["packets"])
    app.ctl("report", "report.html")
    assert "1 packet (40 B) came." in show()
    assert "a timeline only with --report" in browser.texts("main")[0]
    app.stop()


def test_a_page_on_stdout_is_alone_there(sandbox):
    result = sandbox.replay(sandbox.capture([WEB.frame()]), "--report=-")
    assert result.stdout.startswith("<!DOCTYPE html>")
    assert result.stdout.rstrip().endswith("</html>") and "verdicts  1 passed" in result.stderr
