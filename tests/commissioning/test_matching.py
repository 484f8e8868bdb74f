import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.shared_format import InputError
from lagwatch.shared_format.names import fold_name
from lagwatch.tools.commissioning.catalogue import ServerTag, search, select, unique_names
from lagwatch.tools.commissioning.config_text import config_text
from lagwatch.tools.commissioning.matching import Match, match_tags


def catalogue(*paths, description=""):
    paths = [tuple(path.split("/")) for path in paths]
    nodes = [f"ns=2;i={number}" for number in range(len(paths))]
    rest = {"type": "Double", "value": 0.0, "quality": "Good", "unit": "", "history": False}
    return [
        ServerTag(name=name, path=path, node=node, description=description, **rest)
        for name, path, node in zip(unique_names(paths, nodes), paths, nodes, strict=True)
    ]


SERVER = catalogue("A/FI101", "B/FI101", "A/TIC_201/PV", "A/TIC_201/SP", "A/TIC_202/PV", "A/x[1]", "A/TI1.11")


@pytest.mark.parametrize(
    ("wanted", "path", "exact"),
    [
        ("A.FI101", "A/FI101", True),
        ("ns=2;i=1", "B/FI101", True),
        ("b.fi101 ", "B/FI101", False),
        ("TIC-201/SP", "A/TIC_201/SP", False),
        ("TIC201", "A/TIC_201/PV", False),
    ],
)
def test_a_tag_is_found_by_its_usual_spellings(wanted, path, exact):
    (match,) = match_tags([wanted], SERVER)
    assert (["/".join(tag.path) for tag in match.candidates], match.exact, match.problem) == (
        [path],
        exact,
        "",
    )


@pytest.mark.parametrize(
    ("wanted", "problem"),
    [("FI101", "matches 2 nodes"), ("TI11.1", "not found"), ("A.FI110", "did you mean")],
)
def test_doubt_is_never_settled_by_a_guess(wanted, problem):
    assert problem in match_tags([wanted], SERVER)[0].problem


def test_two_tags_never_get_one_node():
    exact, loose = match_tags(["SP", "sp"], SERVER)
    assert not exact.problem
    assert "another" in loose.problem


@given(st.lists(st.text("aA/. ", max_size=5) | st.just("time"), min_size=1, max_size=8))
def test_the_names_that_record_writes_are_unique_and_lead_back_to_their_nodes(paths):
    tags = catalogue(*paths)
    assert len({fold_name(tag.name) for tag in tags} - {"", "time"}) == len(tags)
    assert [match.candidates for match in match_tags([tag.name for tag in tags], tags)] == [
        (t,) for t in tags
    ]


def test_search_takes_parts_and_select_takes_whole_names():
    assert [tag.name for tag in search(SERVER, ["tic_201"])] == ["TIC_201.PV", "SP"]
    assert [tag.name for tag in select(SERVER, ["x[1]", "*.pv", "TIC_202.*"])] == [
        "x[1]",
        "TIC_201.PV",
        "TIC_202.PV",
    ]
    with pytest.raises(InputError, match="no numeric tag 'FI1'"):
        select(SERVER, ["FI1"])


@given(
    st.lists(st.text(min_size=1) | st.just('"\n[opcua]\nurl="x'), min_size=3, max_size=3, unique=True),
    st.text(),
)
def test_any_name_stays_text_in_the_config(plant_model, names, description):
    (tag,) = catalogue(names[0], description=description)
    matches = [
        Match(names[0], (tag,)),
        Match(names[1], (tag, tag), problem="twice"),
        Match(names[2], (), problem="no"),
    ]
    text = config_text(
        folder=Path(),
        state_dir=Path("state"),
        settings=OpcUaSettings(url="opc.tcp://127.0.0.1:1"),
        name=names[1],
        model_path=Path('a "b"\\.lwm'),
        model=plant_model,
        period=None,
        matches=matches,
    )
    assert tomllib.loads(text) == {
        "state_dir": "state",
        "opcua": {"url": "opc.tcp://127.0.0.1:1"},
        "monitor": [{"name": names[1], "model": 'a "b"\\.lwm', "tags": {names[0]: tag.node}}],
    }
