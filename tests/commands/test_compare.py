import json

from lagwatch.shared_format import save
from lagwatch.shared_format.model import Limits
from tests.support.models import make_model


def test_compare_passes_equal_alarms_and_names_a_lost_one(
    lagwatch, model_file, write_history, faulty_rows, fault_period
):
    data, blind = write_history("d.csv", faulty_rows), model_file.with_name("blind.lwm")
    save(make_model(8, 2, 4, limits=Limits(t2=1e6, spe=1e6)), blind)
    assert lagwatch("compare", model_file, model_file, data).code == 0
    done = lagwatch("compare", model_file, blind, data, "--fault", fault_period, "--json")
    result = json.loads(done.out)
    assert done.code == 1 and set(result["changes"]) == {"T2 limit", "SPE limit"}
    assert [alarm["start"] for alarm in result["alarms_only_in_old"]] == ["2025-03-14T10:02:02Z"]
    assert result["new"]["evaluation"]["detection"] == 0
    assert "Only the new alarms at" in lagwatch("compare", blind, model_file, data).out
