"""Photograph a browser session of creatures for the manual: python docs/make_browser_picture.py"""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from cocog import Study

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
CONSENT = (
    "We study how people judge similarity. It takes about ten minutes, and you can stop at any "
    "time.\\n\\nDo you agree to take part?"
)


def main() -> None:
    from browsing import Visitor, open_chromium, serving

    sheet = Image.new("RGB", (1208, 420), "white")
    with TemporaryDirectory() as out, open_chromium() as browser:
        folder = shutil.copytree(ROOT / "stimuli/creatures", Path(out, "study"))
        with (folder / "study.yaml").open("a", encoding="utf-8") as settings:
            settings.write(f'session: {{text: {{consent: "{CONSENT}"}}}}\n')
        with serving(Study.open(folder)) as server:
            window = browser.new_context(viewport={"width": 900, "height": 630})
            person = Visitor(window, server.link)
            for left, (screen, answers) in zip(
                (0, 608), [("choice", 4), ("trial", 0)], strict=True
            ):
                person.reach(screen)
                with Image.open(io.BytesIO(person.page.screenshot())) as shot:
                    sheet.paste(shot.resize((600, 420), Image.Resampling.LANCZOS), (left, 0))
                person.go(answers)
    sheet.save(ROOT / "docs/pictures/browser.webp", quality=85, method=6)


if __name__ == "__main__":
    main()
