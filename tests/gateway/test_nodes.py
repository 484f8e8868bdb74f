from asyncua import ua
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.runtime.opcua.nodes import node_text, parse_node


@given(
    st.one_of(st.integers(0, 2**32 - 1), st.text(min_size=1), st.uuids(), st.binary(min_size=1)),
    st.text(min_size=1).filter(lambda uri: uri != "base"),
)
def test_node_ids_round_trip_through_their_text(identifier, uri):
    text = node_text(ua.NodeId(identifier, 1), ["base", uri])
    assert parse_node(text).resolve(["base", "base", uri]) == ua.NodeId(identifier, 2)
