"""Drives a headless Chromium over its debugging pipe, with real keys and real clicks."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

KEYS = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36}
KEYS |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # Chromium's own sandbox does not start as root, nor inside Bazel's.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    """`problems` has each exception, console message, dialog and request of the open page."""

    def __init__(self):
        self.home = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
        # Chromium reads descriptor 3, and writes descriptor 4.
        shell = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, *FLAGS, f"--user-data-dir={self.home.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"HOME": self.home.name, "TMPDIR": self.home.name},
        )
        self.unread, self.calls, self.session = b"", 0, {}
        self.problems, self.url, self.has_loaded = [], None, False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()
        self.home.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            piece = self.process.stdout.read1(1 << 20)
            if not piece:
                raise RuntimeError("Chromium has ended; is it installed?")
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        self.has_loaded |= event == "Page.loadEventFired"
        if event == "Page.javascriptDialogOpening":
            raise AssertionError(f"the page opened a dialog: {details}")
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded") or (
            event == "Network.requestWillBeSent" and details["request"]["url"] != self.url
        ):
            self.problems.append(details)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def open(self, page, width=1280, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.problems, self.url, self.has_loaded = [], Path(page).absolute().as_uri(), False
        self.call("Page.navigate", url=self.url)
        while not self.has_loaded:
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            raise AssertionError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def texts(self, selector):
        """What each element that matches shows, with its white space made single spaces."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        texts = self.evaluate(f"{found}.map((node) => node.innerText ?? node.textContent)")
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def click(self, selector, text=""):
        """Clicks the first element that matches and has the text."""
        x, y = self.evaluate(f"""{{
            const all = [...document.querySelectorAll({json.dumps(selector)})];
            const node = all.find((node) => node.textContent.includes({json.dumps(text)}));
            node.scrollIntoView({{block: "nearest"}});
            const place = node.getBoundingClientRect();
            [place.x + Math.min(place.width / 2, 40), place.y + place.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "code": key, "windowsVirtualKeyCode": KEYS[key]}
            text = "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def save_screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
