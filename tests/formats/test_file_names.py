import pytest
import xarray as xr

import cellnoise as cn


@pytest.mark.parametrize("name", [None, 3, b"gene.toml"])
def test_only_a_name_is_taken_for_a_file(name):
    savers = [lambda path, x=x: cn.save(x, path) for x in (cn.example("gene"), xr.Dataset())]
    for call in (cn.load, cn.load_result, *savers):
        with pytest.raises(cn.CellNoiseError, match="expected a file's name"):
            call(name)
