"""Browser sessions. Run from the checkout, on Linux with chromium and Xvfb:

    python benchmarks/browser.py [fixed] [adaptive] [kills] [delay] [keys] [same]

`fixed` and `adaptive` time acknowledgements under a crowd; `kills` kills the server 100 times;
`delay` times the gaps between trials on a slow network; `keys` times injected key presses;
`same` compares one participant in the PsychoPy window and in the browser.
Everything stays on loopback.
"""

import asyncio
import ctypes
import gc
import json
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from browsing import APPARATUS, LAPTOP, Visitor, message, open_chromium
from screen import open_screen
from toy import logged, toy_study

SECONDS, PACE = 40, 2.0
# The least that a server of this kind does for an answer: one synced line, outside the event loop.
_BARE = """
import os, sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
def save(request):
    with open(f"{sys.argv[1]}/{os.urandom(1).hex()}", "ab", 0) as file:
        file.write(b"x" * 500), os.fsync(file.fileno())
    return JSONResponse({"turns": [{"step": 1, "id": "", "trial": {}}]})
print(flush=True)
app = Starlette(routes=[Route("/{x:path}", save, methods=["POST"])])
uvicorn.run(app, port=int(sys.argv[2]), log_level="error", timeout_keep_alive=99)
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*arguments: object) -> Iterator[int]:
    """A server in a process of its own. Its port is its last argument."""
    port = free_port()
    command = [sys.executable, *map(str, arguments), str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            yield port
        finally:
            child.kill()


async def post(streams: tuple, address: str, body: dict) -> dict:
    (reader, writer), content = streams, json.dumps(body).encode()
    head = f"POST /api/{address} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(content)}\r\n\r\n"
    writer.write(head.encode() + content)
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    length = int(head.split(b"content-length: ")[1].split()[0])
    return json.loads(await reader.readexactly(length))


def arrival() -> dict:
    return {"browser": secrets.token_hex(16), "tab": secrets.token_hex(16), "apparatus": APPARATUS}


async def crowd(port: int, people: int, seconds: float) -> tuple[np.ndarray, float]:
    """Milliseconds from when each answer was due until its reply, and seconds to seat everyone."""
    waits, seated, began = [], [], time.perf_counter()
    together, rng = asyncio.Barrier(people), random.Random(0)

    async def person() -> None:
        streams, who = await asyncio.open_connection("127.0.0.1", port), arrival()
        turns = (await post(streams, "arrive", who))["turns"]
        seated.append(time.perf_counter() - began)
        await together.wait()
        known, start = turns[-1]["step"], time.perf_counter() + rng.uniform(0, PACE)
        for due in np.arange(start, start + seconds, PACE):
            await asyncio.sleep(due - time.perf_counter())
            answer = message(turns[0], rng.randrange(2))
            body = {"tab": who["tab"], "known": known, "messages": [answer]}
            turns = (await post(streams, "answers", body))["turns"]  # a refusal ends the benchmark
            waits.append(1000 * (time.perf_counter() - due))
        streams[1].close()

    await asyncio.gather(*(person() for _ in range(people)))
    return np.array(waits), max(seated)


def under_load(folder: Path, people: int, settings: str, target: int) -> None:
    study = toy_study(folder / "study", "odd-one-out", settings, continua=10, levels=7)
    with running("-c", _BARE, folder) as port:
        bare = np.percentile(asyncio.run(crowd(port, people, SECONDS / 2))[0], [50, 99])
    with running("-m", "cocog", "serve", study.folder, "--port") as port:
        waits, seating = asyncio.run(crowd(port, people, SECONDS))
    ours, lines = np.percentile(waits, [50, 99]), logged(study)
    late = sum(line["decision"]["by"] == "fallback" for line in lines)
    print(
        f"{people} people, seated in {seating:.1f} s: {len(lines)} of {len(waits)} answers saved, "
        f"{late} late choices. Median {ours[0]:.1f} ms, 99% {ours[1]:.1f} ms (target: {target}); "
        f"{(ours / bare).round(1)} times a bare server's {bare.round(1)}"
    )


def fixed(folder: Path) -> None:
    under_load(folder, 300, "", target=100)


def adaptive(folder: Path) -> None:
    under_load(folder, 100, "selection: {method: adaptive}", target=250)


def kills(folder: Path) -> None:
    from cocog_run.frontends.web.server.app import open_server

    study, port, rng = toy_study(folder), free_port(), random.Random(0)
    site, acknowledged, counts, over = study._site(), {}, dict.fromkeys(range(4), 0), []

    async def call(address: str, body: dict, patient: bool = True) -> dict | None:
        while not over:
            with suppress(OSError, EOFError):
                streams = await asyncio.open_connection("127.0.0.1", port)
                try:
                    reply = await post(streams, address, body)
                finally:
                    streams[1].close()
                if reply.get("refused") != "waiting":
                    return reply
            if not patient:
                break
            await asyncio.sleep(0.02)
        return None

    async def person(name: str) -> None:
        who = arrival() | {"id": name}
        reply = await call("arrive", who)
        while reply and "exit" not in (turn := reply["turns"][0]):
            answer, fate = message(turn, rng.randrange(2)), rng.choice([0, 0, 0, 1, 2, 3])
            body = {"tab": who["tab"], "messages": [answer]}
            counts[fate] += 1
            if fate == 1:  # the reply is dropped
                await call("answers", body, patient=False)
            if fate == 2:  # a reload, before the answer was acknowledged
                await call("answers", body, patient=False)
                reply = await call("arrive", who := who | {"tab": secrets.token_hex(16)})
                continue
            reply, *_ = await asyncio.gather(
                *(call("answers", body) for _ in range(1 + (fate == 3)))
            )
            if reply and reply["saved"] >= turn["step"]:
                assert (name, turn["step"]) not in acknowledged
                acknowledged[name, turn["step"]] = answer["position"] + 1

    async def queue(number: int) -> None:
        for turn in range(10**6):
            if over:
                return
            await person(f"p{number}-{turn}")

    async def everyone(pid: int) -> None:
        people = asyncio.gather(*(queue(number) for number in range(5)))
        over.append(await asyncio.to_thread(os.waitpid, pid, 0))
        await people

    if not (killer := os.fork()):  # forks start a server without waiting for its imports
        for _ in range(100):
            hear, tell = os.pipe()
            if not (child := os.fork()):
                with open_server(site, "127.0.0.1", port) as server:
                    os.write(tell, b"!")
                    server.run()
                os._exit(0)
            os.close(tell)
            assert os.read(hear, 1)
            time.sleep(rng.uniform(0.05, 0.4))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        os._exit(0)
    asyncio.run(everyone(killer))
    assert over[0][1] == 0
    saved = study.trials().set_index(["participant", "number"])["position"]
    lost = sum(saved.get(key) != position for key, position in acknowledged.items())
    print(
        f"100 kills, {counts[1]} dropped replies, {counts[2]} reloads, {counts[3]} doubled: of "
        f"{len(acknowledged)} acknowledged answers {lost} lost, {len(logged(study)) - len(saved)} "
        "doubled (target: none)"
    )


# Notes, apart from the client's own clock, when pictures appear and when they go.
_WATCH = """
window.changes = [];
new MutationObserver(() => {
  const on = Boolean(document.querySelector("[data-phase=stimuli]"));
  if (on !== Boolean(changes.length % 2)) changes.push(Date.now());
}).observe(document, {subtree: true, attributeFilter: ["data-phase"], childList: true});
"""


_FIRST_PICTURE = """image => {
  const {x, y, width, height} = image.getBoundingClientRect();
  return [screenX + x + width / 2, screenY + outerHeight - innerHeight + y + height / 2];
}"""


class Desk:
    """The keyboard and the pixels of an X server. Times are in milliseconds."""

    def __init__(self, name: str) -> None:
        self.x11, self.xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self.x11.XOpenDisplay.restype = self.x11.XGetImage.restype = ctypes.c_void_p
        self.display = ctypes.c_void_p(self.x11.XOpenDisplay(name.encode()))

    def close(self) -> None:
        self.x11.XCloseDisplay(self.display)

    def press(self, key: str) -> float:
        code = self.x11.XKeysymToKeycode(self.display, ord(key)) & 255
        for down in (True, False):
            self.xtest.XTestFakeKeyEvent(self.display, code, down, 0)
        when = 1000 * time.time()
        self.x11.XFlush(self.display)
        return when

    def turns(self, x: int, y: int, grey: bool) -> float:
        """When a pixel is next seen to be the ground's grey, or not to be."""
        root, planes = self.x11.XDefaultRootWindow(self.display), ctypes.c_ulong(0xFFFFFF)
        for _ in range(5000):
            image = ctypes.c_void_p(self.x11.XGetImage(self.display, root, x, y, 1, 1, planes, 2))
            colour = self.x11.XGetPixel(image, 0, 0) & 0xFFFFFF
            self.x11.XDestroyImage(image)
            if (colour == 0x808080) == grey:
                return 1000 * time.time()
            time.sleep(0.001)
        raise TimeoutError


def sit(folder: Path, latency: int, fixation: float) -> dict[str, np.ndarray]:
    """When each trial was `drawn` and `pressed`, its logged `rt`, and when it `lit` the screen."""
    settings = f"session: {{fixation: {fixation}, practice: false, break_every: 0, repeats: 1}}"
    study, rng = toy_study(folder, settings=settings, continua=12), random.Random(0)
    pressed, lit = [], []
    with (
        running("-m", "cocog", "serve", folder, "--port") as port,
        open_screen(folder) as screen,
        open_chromium(headless=False, env=screen.environment) as browser,
        closing(Desk(screen.display)) as desk,
    ):
        screen.do("mousemove", 300, 300)  # with no window manager, keys go where the pointer is
        context = browser.new_context(no_viewport=True)
        context.add_init_script(_WATCH)
        person = Visitor(context, f"http://127.0.0.1:{port}/")
        devtools = context.new_cdp_session(person.page)
        slow = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.enable")
        devtools.send("Network.emulateNetworkConditions", slow | {"latency": latency})
        while person.reach(None) == "trial":
            person.page.eval_on_selector("main", "stage => stage.dataset.answered = 1")
            x, y = map(round, person.page.eval_on_selector("img", _FIRST_PICTURE))
            time.sleep(rng.uniform(0.3, 0.5))
            pressed.append(desk.press("1"))
            if fixation and len(pressed) < 60:
                desk.turns(x, y, grey=True)
                lit.append(desk.turns(x, y, grey=False))
        drawn = person.page.evaluate("changes")[::2]
    times = {"drawn": drawn, "pressed": pressed, "lit": lit, "rt": 1000 * study.trials()["rt"]}
    return {name: np.array(values) for name, values in times.items()}


def delay(folder: Path) -> None:
    runs = (sit(folder / str(latency), latency, fixation=0) for latency in (0, 300))
    quick, slow = (np.percentile(one["drawn"][1:] - one["pressed"][:-1], [50, 100]) for one in runs)
    print(
        f"From a key to the next pictures, with no fixation and 300 ms of delay: median "
        f"{slow[0]:.0f} ms, longest {slow[1]:.0f} ms; {(slow / quick).round(2)} times those with "
        f"no delay, {quick.round()} (target: no pause)"
    )


def keys(folder: Path) -> None:
    run = sit(folder, 0, fixation=0.3)
    for name, onsets in [("drawing", run["drawn"][1:60]), ("the screen's pixels", run["lit"])]:
        errors = np.abs(run["rt"][1:60] - (run["pressed"][1:60] - onsets))
        median, worst = np.percentile(errors, [50, 100])
        print(
            f"Reaction time against {name} to key: median error {median:.1f} ms, "
            f"{median * 0.06:.2f} frames; worst {worst:.1f} ms (target: median under 1 frame)"
        )


def same(folder: Path) -> None:
    settings = "session: {fixation: 0, feedback: 0, repeats: 1}"
    lab, web = (toy_study(folder / name, "odd-one-out", settings) for name in ("lab", "web"))
    with open_screen(folder) as screen:
        child = screen.start("run", lab.folder, "--participant", "007", "--windowed")
        while child.poll() is None:
            screen.do("key", "space", "2", "sleep", 0.1)
    with running("-m", "cocog", "serve", web.folder, "--port") as port, open_chromium() as browser:
        link = f"http://127.0.0.1:{port}/?participant=007"
        Visitor(browser.new_context(**LAPTOP), link).go(key="2")
    one, other = lab.trials(), web.trials()
    differing = [name for name in one if not one[name].equals(other[name])]
    print(
        f"{len(one)} and {len(other)} trials, of {one.shape[1]} columns. These differ: {differing}"
    )


if __name__ == "__main__":
    gc.disable()  # or this script's own pauses would count as the server's
    parts = {part.__name__: part for part in (fixed, adaptive, kills, delay, keys, same)}
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
        print(f"  load over the last minute: {os.getloadavg()[0]:.1f}", flush=True)
