"""Windows' display scaling."""

from types import SimpleNamespace as Fake

import pytest

from cocog_run.frontends.psychopy import display
from cocog_run.settings import Monitor


@pytest.mark.parametrize("scale", [1, 1.5])
def test_degrees_are_the_same_share_of_the_window_at_any_scaling(scale):
    handle = Fake(screen=Fake(width=1920 / scale), height=1080 / scale)
    shown = Fake(window=Fake(winHandle=handle), _monitor=Monitor(width_cm=48, distance_cm=57.3))
    assert display.Display.from_degrees(shown, 1) == pytest.approx(1 / 27, rel=1e-3)  # 1 of 27 cm


def test_windows_is_asked_for_real_pixels(monkeypatch):
    asked = []
    system = Fake(windll=Fake(shcore=Fake(SetProcessDpiAwareness=asked.append)))
    monkeypatch.setattr(display, "ctypes", system)
    monkeypatch.setattr(display, "sys", Fake(platform="win32"))
    display._use_real_pixels()
    assert asked == [2]
