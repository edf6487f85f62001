import json

from landscape.experiments import experiment


def test_diffusion_is_estimated_from_a_file(run):
    experiment(1).table.to_csv("t.csv", index=False)
    options = "--value gfp --divides divides --time-step 15min --time-unit day --seed 1 --json"
    result = json.loads(run(f"diffusion t.csv {options}").stdout)
    assert (result["time_unit"], result["coordinate"]["name"]) == ("day", "log10")
    assert 0.0175 < result["D"] < 0.0225
