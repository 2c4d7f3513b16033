"""The real window, on an X server of its own, driven by xdotool and judged by the screen's pixels."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from PIL import ImageGrab

import wgpu_lambert as wl
from tests.support.isolation import COMPLAINTS
from tests.support.sliding_square import write_sliding_square
from tests.support.viewing import PATIENCE, eventually

pytestmark = pytest.mark.window

STATUS_HEIGHT = 23
RED, GREEN, BLUE, GREY = (255, 0, 0), (0, 255, 0), (0, 0, 255), (90, 90, 90)

# A cube that is red in front, green on its left and blue on top, 80 pixels wide in a window 240 high.
SCENE = """
import numpy as np, wgpu_lambert as wl
scene = wl.Scene(background=(90, 90, 90))
for name, color, position, rotation in [
    ("front", "#ff0000", (0, 0, 0.5), (0, 0, 0, 1)),
    ("left", "#00ff00", (-0.5, 0, 0), (0, -1, 0, 1)),
    ("top", "#0000ff", (0, 0.5, 0), (-1, 0, 0, 1)),
]:
    material = wl.Material(color=color, lighting="unlit")
    scene.add(wl.primitives.quad(), material=material, position=position, rotation=rotation, name=name)
camera = wl.Camera.orthographic((0, 0, 5), height=3)
"""
SHOW = SCENE + "wl.show(scene, camera, size=(320, 240), title='under test', {})\n"


@contextmanager
def connection(display):
    """Yield Xlib and a connection, for the two things that a desktop does and xdotool cannot."""
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    server = ctypes.c_void_p(xlib.XOpenDisplay(display.encode()))
    yield xlib, server
    xlib.XCloseDisplay(server)


def set_dpi(display, dpi):
    resource_manager, string, text = ctypes.c_ulong(23), ctypes.c_ulong(31), f"Xft.dpi: {dpi}\n".encode()
    with connection(display) as (xlib, server):
        root = ctypes.c_ulong(xlib.XDefaultRootWindow(server))
        xlib.XChangeProperty(server, root, resource_manager, string, 8, 0, text, len(text))


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


class Program:
    """A Python process that has, or will have, one window. With no window manager that is at (0, 0)."""

    def __init__(self, process, display, folder):
        self.process, self.display, self.folder = process, display, folder
        self.id = None

    def xdotool(self, command):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(["xdotool", *command.split()], env=environment, capture_output=True, text=True)

    def find_window(self):
        def search():
            assert self.process.poll() is None, self.errors
            return self.xdotool(f"search --onlyvisible --pid {self.process.pid}").stdout.strip()

        self.id = eventually(search, "a window")
        self.xdotool(f"windowfocus --sync {self.id} mousemove 5 5")
        return self

    def screen(self):
        return np.array(ImageGrab.grab(xdisplay=self.display))

    def wait_for(self, condition, what):
        def check():
            assert self.process.poll() is None, self.errors
            return condition(self.screen())

        eventually(check, what)

    def wait_for_square(self, color, left, top, side):
        expected = np.zeros((768, 1024), bool)
        expected[top : top + side, left : left + side] = True
        self.wait_for(lambda screen: ((screen == color).all(-1) == expected).all(), f"a square of {color}")

    def click_close_button(self):
        window = int(self.id)
        with connection(self.display) as (xlib, server):
            protocols, delete = (
                xlib.XInternAtom(server, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW")
            )
            client_message = (ctypes.c_long * 24)(33, 0, 0, 0, window, protocols, 32, delete)
            xlib.XSendEvent(server, ctypes.c_ulong(window), 0, ctypes.c_long(0), client_message)

    @property
    def output(self):
        return (self.folder / "stdout").read_text()

    @property
    def errors(self):
        return (self.folder / "stderr").read_text()

    def assert_ends_cleanly(self):
        assert self.process.wait(PATIENCE) == 0, self.errors
        assert not any(complaint in self.errors for complaint in (*COMPLAINTS, "Warning")), self.errors


@pytest.fixture
def start(display, tmp_path):
    with ExitStack() as stack:

        def start(code):
            environment = {name: value for name, value in os.environ.items() if "WAYLAND" not in name}
            # Under SSH, rendercanvas by itself would draw in the terminal.
            environment |= {"DISPLAY": display, "XDG_SESSION_TYPE": "x11", "SSH_TTY": "/dev/null"}
            out, err = (stack.enter_context((tmp_path / name).open("w")) for name in ("stdout", "stderr"))
            command = [sys.executable, "-X", "faulthandler", "-c", code]
            process = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=out, stderr=err)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Program(process, display, tmp_path)

        yield start


def test_drags_keys_and_a_resize_change_the_pixels(start):
    window = start(SHOW.format("")).find_window()
    window.wait_for_square(RED, 120, 80, 80)
    assert tuple(window.screen()[5, 5]) == GREY  # not encoded as sRGB a second time

    window.xdotool("mousemove 20 20 mousedown 1 mousemove 100 20 mousemove 245 20 mouseup 1")  # 90 degrees
    window.wait_for_square(GREEN, 120, 80, 80)

    window.xdotool("mousemove 160 120 mousedown 3 mousemove 190 100 mouseup 3")
    window.wait_for_square(GREEN, 150, 60, 80)

    window.xdotool("key v")
    window.wait_for_square((255, 255, 255), 150, 60, 80)

    window.xdotool("key r")
    window.wait_for_square(RED, 120, 80, 80)

    window.xdotool(f"windowsize {window.id} 700 480")
    window.wait_for_square(RED, 270, 160, 160)

    window.xdotool("mousemove 300 200 mousemove 310 200 click 4")  # 1.2 times as large about the cursor
    window.wait_for_square(RED, 262, 152, 192)

    window.xdotool("key h")
    window.wait_for(lambda screen: screen[20:300, 20:200].max() > 200, "the keys")

    window.xdotool("key q")
    window.assert_ends_cleanly()


def test_keys_choose_a_side_hide_parts_and_lay_a_grid(start):
    window = start(SHOW.format("")).find_window()
    window.wait_for_square(RED, 120, 80, 80)

    def only(color):
        def check(screen):
            seen = {each for each in (RED, GREEN, BLUE) if (screen == each).all(-1).any()}
            return seen == {color} and tuple(screen[120, 160]) == color

        return check

    for keys, color in [("3", GREEN), ("KP_5", BLUE), ("2", RED), ("u 5", RED), ("r", RED)]:
        window.xdotool(f"key {keys}")
        window.wait_for(only(color), f"{color} after {keys}")
    window.wait_for_square(RED, 120, 80, 80)

    # 80 pixels to a unit at the centre, and the eye 1.5 / tan(20 degrees) from that: the front is 91 wide.
    window.xdotool("key o")
    window.wait_for(lambda screen: (screen[120, :320, 0] > 172).sum() in (90, 91, 92), "perspective")
    window.xdotool("key o")
    window.wait_for_square(RED, 120, 80, 80)

    window.xdotool("mousemove 20 20 mousedown 1 mousemove 132 20 mouseup 1 mousemove 180 120 click 1 key x")
    window.wait_for(lambda screen: not (screen == RED).all(-1).any(), "the front go")
    window.xdotool("key z mousemove 185 120 click 1 key i")
    window.wait_for(
        lambda screen: (screen == RED).all(-1).any() > (screen == GREEN).all(-1).any(), "it alone"
    )

    window.xdotool("key r key 5 key g mousemove 160 120 click --repeat 3 5")
    window.wait_for(lambda screen: tuple(screen[120, 118]) == (235, 85, 85), "the X axis")

    window.xdotool("key r mousemove 20 20 mousedown 1 mousemove 20 120 mouseup 1 key t")
    window.wait_for(lambda screen: (screen[150:200, 130:190].max(-1) < 80).any(), "the studio's shadow")
    window.xdotool("key q")
    window.assert_ends_cleanly()


def test_the_command_steps_through_files_past_a_bad_one_and_the_title_follows(start, tmp_path):
    for name, color in (("a.obj", "1 0 0"), ("c.obj", "0 1 0")):
        corners = "".join(f"v {x} {y} 0 {color}\n" for x, y in ((0, 0), (1, 0), (1, 1), (0, 1)))
        (tmp_path / name).write_text(corners + "f 1 2 3 4\n")
    (tmp_path / "b.glb").write_text("not a model")
    line = ["view", "a.obj", "b.glb", "c.obj", "--shading=unlit", "--size=320x240"]
    window = start(f"from wgpu_lambert.cli import main; raise SystemExit(main({line}))").find_window()

    def shows(title, color):
        eventually(lambda: window.xdotool(f"getwindowname {window.id}").stdout == f"{title}\n", title)
        window.wait_for(lambda screen: tuple(screen[120, 160]) == color, color)

    shows("a.obj (1 of 3)", RED)
    window.xdotool("key Down")
    eventually(lambda: window.output.startswith("b.glb: "), "the error")
    window.xdotool("key Next")
    shows("c.obj (3 of 3)", GREEN)
    window.xdotool("key Up Up")
    shows("a.obj (1 of 3)", RED)
    window.xdotool("key q")
    window.assert_ends_cleanly()


def test_a_click_names_the_node_and_the_printed_camera_gives_the_same_pixels(start):
    window = start(SCENE + "wl.show(scene, size=(320, 300))").find_window()
    window.wait_for(lambda screen: (screen == BLUE).all(-1).any(), "the cube")
    window.xdotool("mousemove 20 20 mousedown 1 mousemove 180 45 mouseup 1 click 5 click 5 key c")
    eventually(lambda: window.output.endswith("\n)\n"), "the camera's code")
    names = {}
    exec(SCENE + window.output, names)
    expected = wl.render(names["scene"], names["camera"]).color[..., :3]

    above = slice(300 - STATUS_HEIGHT)
    window.wait_for(lambda screen: (screen[above, :320] == expected[above]).all(), "the offscreen picture")

    row, column = np.argwhere((expected == GREEN).all(-1)).mean(axis=0).astype(int)
    window.xdotool(f"mousemove {column} {row} click 1")
    eventually(lambda: "'left': node" in window.output, "the name in the terminal")
    window.wait_for(lambda screen: (screen[245:270, :100] > 200).all(-1).any(), "the name on screen")


def test_a_hidpi_window_has_twice_the_pixels_and_the_same_controls(display, start):
    set_dpi(display, 192)
    window = start(SHOW.format("")).find_window()
    window.wait_for_square(RED, 240, 160, 160)

    window.xdotool("mousemove 320 240 mousedown 3 mousemove 380 200 mouseup 3")
    window.wait_for_square(RED, 300, 120, 160)


def test_keys_follow_the_keyboard_layout(display, start):
    window = start(SHOW.format("")).find_window()
    window.xdotool("key r")  # the server resets the layout when it first sees xdotool's keyboard
    subprocess.run(["setxkbmap", "-display", display, "fr"], check=True)

    window.xdotool("key a key v")  # A is where a US keyboard has Q
    window.wait_for_square((255, 255, 255), 120, 80, 80)

    window.xdotool("key q")
    window.assert_ends_cleanly()


def test_it_draws_only_while_something_changes(start):
    counting = """
from wgpu_lambert.viewer.viewer import Viewer
draw = Viewer.draw
Viewer.draw = lambda *arguments: print("draw", flush=True) or draw(*arguments)
"""
    window = start(counting + SHOW.format("update=lambda seconds: print('tick', flush=True)")).find_window()
    window.wait_for_square(RED, 120, 80, 80)

    def idle():
        return window.output.endswith("tick\n" * 250)  # longer than a message stays

    eventually(idle, "it stop drawing")
    draws = window.output.count("draw")
    assert draws < 8
    window.xdotool("mousemove 50 50 mousemove 90 90 key w")
    eventually(lambda: window.output.count("draw") == draws + 1, "one draw for the key")


def test_a_saved_lighting_file_shows_at_once(start, tmp_path):
    formula = tmp_path / "mine.wgsl"
    formula.write_text("return vec3f(0.0, 0.0, 1.0);")
    lit = "scene.ambient = (0, 0, 0); scene.add(wl.DirectionalLight((0, 0, -1)))\n"
    # The window is large enough that the compiler's message stays below the square.
    window = start(SCENE + lit + "wl.show(scene, camera, (960, 720), lighting='mine.wgsl')").find_window()
    window.wait_for_square(BLUE, 360, 240, 240)

    formula.write_text("return oops;")
    eventually(lambda: "oops" in window.output, "the error")
    window.wait_for(lambda screen: (screen[675, 10] < 50).all(), "the error on screen")
    window.wait_for_square(BLUE, 360, 240, 240)

    formula.write_text("return vec3f(0.0, 1.0, 0.0);")
    window.wait_for_square(GREEN, 360, 240, 240)


def test_update_animates_and_its_exception_reaches_the_caller(start, tmp_path):
    window = start(f"""{SCENE}
from pathlib import Path
def update(seconds):
    scene.node("front").position = (min(seconds, 1), 0, 0.5)
    if Path("fail").exists():
        raise ZeroDivisionError("from update")
try:
    wl.show(scene, camera, (320, 240), update)
except ZeroDivisionError as error:
    print(error)
""").find_window()
    window.wait_for_square(RED, 200, 80, 80)

    (tmp_path / "fail").touch()

    window.assert_ends_cleanly()
    assert window.output == "from update\n"


def test_ctrl_c_and_the_close_button_each_end_one_show(start):
    window = start(f"""{SCENE}
import itertools, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with it ignored
front, depths = scene.node("front"), itertools.cycle((0.5, 0.6))
try:
    wl.show(scene, camera, (320, 240), lambda _: setattr(front, "position", (0, 0, next(depths))))
except KeyboardInterrupt:
    print("interrupted", signal.getsignal(signal.SIGINT) is signal.default_int_handler, flush=True)
wl.show(scene, camera, (240, 240), title="$fps.obj")
print(wl.render(scene, camera, 8).color[4, 4].tolist())
""").find_window()
    window.wait_for_square(RED, 120, 80, 80)

    window.process.send_signal(signal.SIGINT)
    eventually(lambda: window.output == "interrupted True\n", "KeyboardInterrupt")
    window.find_window().wait_for_square(RED, 80, 80, 80)
    assert window.xdotool(f"getwindowname {window.id}").stdout == "$fps.obj\n"

    window.click_close_button()
    window.assert_ends_cleanly()
    assert window.output.endswith("[255, 0, 0, 255]\n")


def test_a_window_too_large_for_the_device_is_refused(start):
    program = start(SCENE + "wl.show(scene, size=100_000)")

    assert program.process.wait(PATIENCE) == 1
    assert "DeviceError: size 100000 x 100000 is too large" in program.errors


def test_the_demo_moves_its_light_and_orbits(start):
    window = start("from wgpu_lambert.cli import main; raise SystemExit(main(['demo']))").find_window()
    background, row = (49, 77, 121), 225  # which crosses the capsules above their floors

    def capsules(screen):
        drawn = (screen[row, :960] != background).any(-1)
        return np.count_nonzero(drawn[1:] & ~drawn[:-1])

    window.wait_for(lambda screen: capsules(screen) == 3, "three capsules")
    first = window.screen()[395].astype(int)
    window.wait_for(lambda screen: np.abs(screen[395] - first).max() > 60, "the light move")

    window.xdotool("mousemove 100 100 mousedown 1 mousemove 325 100 mouseup 1")
    window.wait_for(lambda screen: capsules(screen) == 1, "the capsules in line")

    window.xdotool("key Escape")
    window.assert_ends_cleanly()


def test_a_file_plays_at_once_and_keys_step_through_it(start, tmp_path):
    write_sliding_square(tmp_path / "a.glb", seconds=0.16, across=1, skinned=True)  # 20 pixels a frame
    window = start(SCENE + "wl.show('a.glb', camera, size=(320, 240))").find_window()
    window.wait_for(lambda screen: tuple(screen[120, 230]) == RED, "the square move")

    window.xdotool("key space r")
    window.wait_for_square(RED, 120, 80, 80)
    window.xdotool("key Right period")
    window.wait_for_square(RED, 160, 80, 80)
    window.xdotool("key Left")
    window.wait_for_square(RED, 140, 80, 80)

    window.xdotool("key q")
    window.assert_ends_cleanly()
