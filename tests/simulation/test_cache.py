"""Kernels on disk."""

import os
import subprocess
import sys

import cellnoise as cn
from cellnoise.simulation.engine import Engine

SCRIPT = "import cellnoise as cn; print(cn.simulate(cn.example('gene'), [500], rng=1).attrs['events'])"


def source(model):
    return Engine(model).build.source


def test_values_and_names_are_not_part_of_a_kernel():
    one = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
    other = cn.Model(["-> exit; __import__", "exit -> ; eval*exit"], {"__import__": 3, "eval": 0.2})
    assert source(one) == source(other)
    assert "exit" not in source(other)


def test_processes_that_compile_at_once_and_a_damaged_cache_do_no_harm(tmp_path):
    def start():
        environment = os.environ | {"CELLNOISE_CACHE": str(tmp_path)}
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True
        )

    expected = f"{cn.simulate(cn.example('gene'), [500], rng=1).attrs['events']}\n"
    assert [process.communicate()[0] for process in [start(), start()]] == [expected] * 2
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.suffix == ".nbc" for path in files)
    flipped = {}
    for path in [path for path in files if path.suffix == ".nbc"]:
        content = bytearray(path.read_bytes())
        code = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else len(content) // 4
        content[code : code + 200] = bytes(byte ^ 0x55 for byte in content[code : code + 200])
        path.write_bytes(flipped.setdefault(path, content))
    assert start().communicate()[0] == expected
    assert all(path.read_bytes() != content for path, content in flipped.items())
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    assert start().communicate()[0] == expected
