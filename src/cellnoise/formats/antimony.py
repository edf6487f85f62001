"""Antimony files, which the `antimony` library turns into SBML.

The library runs in a process of its own: it keeps global state, and malformed text can crash it.
"""

import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cellnoise.formats import sbml
from cellnoise.model import Model
from cellnoise.runtime.errors import ModelError

MAX_SECONDS = 60

_IMPORT = re.compile(r"\b(import)\b", re.IGNORECASE | re.ASCII)
_TRANSLATE = """
import pathlib, sys
sys.path[:] = sys.argv[1:]
import antimony
if antimony.loadAntimonyString(pathlib.Path("model").read_text("utf-8")) < 0:
    pathlib.Path("error").write_text(antimony.getLastError(), "utf-8")
else:
    pathlib.Path("sbml").write_text(antimony.getSBMLString(antimony.getMainModuleName()), "utf-8")
"""


def read(text: str, system_size: float | None) -> Model:
    """The main model in an Antimony text."""
    translated = to_sbml(text)
    # The library puts species there when the text names no compartment, and so says nothing of volumes.
    # A unit of moles anywhere, as in K = 2 uM, shows that their bare numbers are no counts.
    model = sbml.read(translated, system_size, None if '="mole"' in translated else "default_compartment")
    return model.replace(name=None) if model.name == "__main" else model


def to_sbml(text: str) -> str:
    """The main model in an Antimony text, as SBML."""
    if importlib.util.find_spec("antimony") is None:
        raise ModelError(
            "reading Antimony needs the antimony library; "
            "install it with `pip install antimony`, or export the model as SBML"
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Without its keyword, no statement can make the library open another file.
        (folder / "model").write_text(_IMPORT.sub(r"\1_", "\n".join(text.splitlines())) + "\n", "utf-8")
        command = [
            sys.executable,
            "-I",
            "-c",
            _TRANSLATE,
            *(str(Path(entry).resolve()) for entry in sys.path),
        ]
        try:
            run = subprocess.run(command, cwd=folder, capture_output=True, timeout=MAX_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise ModelError(f"the antimony library took longer than the limit of {MAX_SECONDS} s") from None
        if run.returncode:
            detail = run.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise ModelError(
                f"the antimony library crashed on the file ({detail or 'are its formulas very long?'})"
            )
        if (folder / "sbml").exists():
            return (folder / "sbml").read_text("utf-8")
        problem = " ".join((folder / "error").read_text("utf-8").split()).removeprefix(
            "Error in model string, "
        )
    if re.search(r'^[ \t]*import[ \t]*"', text, re.MULTILINE | re.IGNORECASE):
        raise ModelError(
            "import is not supported, since a model may not open other files; paste the model in"
        )
    raise ModelError(f"not valid Antimony: {problem[:400]}")
