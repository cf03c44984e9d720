# SPDX-License-Identifier: BSD-3-Clause
"""Headless Chromium on local files. It is driven over pipes, and can resolve no host."""
import json
import os
import select
import signal
import subprocess

from .programs import DEADLINE

FLAGS = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
if os.geteuid() == 0:
    FLAGS.append("--no-sandbox")  # Chromium's sandbox does not start as root.
LAPTOP, PHONE = 1280, 360


class Browser:
    def __init__(self, directory):
        # Chromium reads commands from descriptor 3, and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS,
             f"--user-data-dir={directory}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={**os.environ, "HOME": str(directory), "TMPDIR": str(directory)},
            start_new_session=True)
        self._unread, self._number, self._session, self._events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Network.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], DEADLINE)[0], "Chromium hangs"
            more = self._process.stdout.read(1 << 16)
            assert more, "Chromium ended; is it installed?"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _seen(self, method):
        return [event["params"] for event in self._events if event["method"] == method]

    def call(self, method, **params):
        self._number += 1
        command = {"id": self._number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._number:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def open(self, path, width=PHONE):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setScrollbarsHidden", hidden=True)
        self.emulate()
        self._events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while not any((event["name"], event["loaderId"]) == ("load", loader)
                      for event in self._seen("Page.lifecycleEvent")):
            self._receive()

    def emulate(self, scheme="light", media="screen"):
        self.call("Emulation.setEmulatedMedia", media=media,
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def requests(self):
        """What the open page has asked for, itself included."""
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"]["value"]

    def texts(self, selector):
        """The text of each element that matches, with single spaces."""
        return [" ".join(text.split()) for text in self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")]

    def close(self):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
