import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from pages import NAME

import cellnoise as cn

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
KINDS = ("NoiseDecomposition", "Distribution", "Fit", "LandscapeAnalysis")

# A report can run no script, so a page around it measures it, in frames as wide as a phone.
FRAMES = """<!DOCTYPE html><meta charset="utf-8"><pre id="seen"></pre>{frames}<script>
onload = () => seen.textContent = encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({{contentDocument: page}}) => ({{
    text: page.body.innerText,
    scripts: page.scripts.length,
    pictures: [...page.images].map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    font: getComputedStyle(page.body).fontFamily,
  }}))));
</script>"""


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_reports_load_in_a_browser_and_fit_a_phone(results, model, tmp_path):
    for kind in KINDS:
        cn.save_report(results[kind], tmp_path / f"{kind}.html", model=model)
    frames = "".join(f'<iframe src="{kind}.html" width="360"></iframe>' for kind in KINDS)
    (outer := tmp_path / "frames.html").write_text(FRAMES.format(frames=frames))
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    command = [
        BROWSER,
        *FLAGS,
        *as_root,
        profile,
        "--allow-file-access-from-files",
        "--dump-dom",
        outer.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    pages = json.loads(unquote(re.search(r'id="seen">(.*?)<', shown)[1]))
    assert len(pages) == len(KINDS)
    for page in pages:
        assert NAME in page["text"]
        assert (page["scripts"], page["overflow"]) == (0, 0)
        assert min(page["pictures"]) > 0
        assert "system-ui" in page["font"]  # the page's own policy lets its styles through
