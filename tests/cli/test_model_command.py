from pathlib import Path

import cellnoise as cn


def test_a_file_is_printed_and_converted_with_its_changes(run):
    run("model gene --out gene.xml")
    changes = "--set v0=2 --fluctuate d1:cv=1,tau=5"
    Path("printed.toml").write_text(run(f"model gene.xml {changes}").stdout)
    run(f"model gene.xml {changes} --out saved.toml")
    expected = cn.load("gene.xml").with_parameters(v0=2).with_noise(cn.LogNormalOU("d1", cv=1, tau=5))
    assert cn.load("printed.toml") == cn.load("saved.toml") == expected
