import asyncio
import json

import pytest
from asyncua import ua
from asyncua.server.internal_session import InternalSession

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.connection import connect
from lagwatch.tools.commissioning import address_space
from lagwatch.tools.commissioning.browsing import units_of
from lagwatch.tools.simulator.plant import TAGS
from tests.support.simulator import PLAIN, custom_server, dead_url


@pytest.fixture
def browse(lagwatch):
    def run(url, *words):
        outcome = lagwatch("browse", url, *words, *PLAIN, "--timeout", 30, "--json")
        assert outcome.code == 0, outcome.err
        return {tag["name"]: tag for tag in json.loads(outcome.out)}

    return run


def test_the_simulator_is_listed_with_units(lagwatch, plant_url, tmp_path):
    lines = lagwatch("browse", plant_url, *PLAIN).out.splitlines()
    assert sorted(line.split()[0] for line in lines[1:]) == sorted(TAGS)
    assert "m³/h" in next(line for line in lines if "nsu=urn:lagwatch:simulator;s=FI101" in line)
    assert not list(tmp_path.iterdir())


def test_search_and_pages(browse, plant_url):
    assert list(browse(plant_url, "JACKET", "pi?0*")) == ["PI101", "PI201", "TI202"]
    pages = [list(browse(plant_url, "--limit", 7, "--page", page)) for page in (1, 2, 3)]
    assert [name for page in pages for name in page] == sorted(TAGS)


def test_another_vendors_server_with_limits_big_folders_and_cycles(browse, site):
    tags = browse(site.url)
    assert set(tags) == {
        *("Running", "Count", "Broken", "Fast", "Slow"),
        *(f"N{count}" for count in range(1100)),
        *(f"FIC{count}.PV" for count in range(30)),
    }
    assert (tags["Running"]["type"], tags["Running"]["value"]) == ("Boolean", 1.0)
    assert (tags["Broken"]["value"], tags["Broken"]["quality"]) == (None, "BadSensorFailure")
    assert (tags["Fast"]["unit"], tags["Fast"]["history"], tags["N0"]["history"]) == ("°C", True, False)


def test_under_looks_in_one_part(browse, site, lagwatch):
    assert list(browse(site.url, "--under", "site.logged")) == ["Fast", "Slow"]
    outcome = lagwatch("browse", site.url, "--under", "Site.Loged", *PLAIN)
    assert outcome.code == 2
    assert "did you mean Logged" in outcome.err


def test_too_many_nodes_are_refused(lagwatch, site, monkeypatch):
    monkeypatch.setattr(address_space, "MAX_NODES", 500)
    outcome = lagwatch("browse", site.url, *PLAIN)
    assert outcome.code == 2
    assert "--under" in outcome.err


def test_a_server_short_of_continuation_points_is_listed_whole(browse, tmp_path, monkeypatch):
    async def build(server, namespace):
        for folder in range(6):
            parent = await server.nodes.objects.add_folder(namespace, f"F{folder}")
            for number in range(9):
                await parent.add_variable(namespace, f"V{folder}{number}", 1.0)

    async def stingy_browse(session, request, browse=InternalSession.browse):
        results = await browse(session, request)
        refusal = ua.BrowseResult(StatusCode=ua.StatusCode(ua.StatusCodes.BadNoContinuationPoints))
        return results[:2] + [refusal if result.ContinuationPoint else result for result in results[2:]]

    monkeypatch.setattr(address_space, "_REFERENCES_PER_PAGE", 4)
    with custom_server(build, tmp_path) as url:
        monkeypatch.setattr(InternalSession, "browse", stingy_browse)
        assert len(browse(url)) == 54


def test_references_may_name_their_namespace_or_another_server(browse, tmp_path):
    async def build(server, namespace):
        folder = await server.nodes.objects.add_folder(namespace, "Plant")
        for name, server_index in (("Here", 0), ("Elsewhere", 1)):
            tag = await folder.add_variable_with_id(
                ua.NodeId(name, namespace), ua.QualifiedName(name, namespace), ua.Variant.from_python(1.0)
            )
            unit = await tag.add_property(namespace, "EngineeringUnits", "bar")
            for parent, child in ((folder, tag), (tag, unit)):
                references = server.iserver.aspace[parent.nodeid].references
                (reference,) = (each for each in references if each.NodeId == child.nodeid)
                reference.NodeId = ua.ExpandedNodeId(
                    child.nodeid.Identifier, NamespaceUri="urn:test", ServerIndex=server_index
                )

    async def units(url):
        async with connect(OpcUaSettings(url=url, security="none", timeout=30), tmp_path) as connection:
            nodes = [connection.resolve(f"nsu=urn:test;s={name}") for name in ("Here", "Elsewhere")]
            return await units_of(connection, nodes)

    with custom_server(build, tmp_path) as url:
        assert {name: tag["unit"] for name, tag in browse(url).items()} == {"Here": "bar"}
        assert asyncio.run(units(url)) == ["bar", ""]


def test_an_untrusted_or_absent_server_is_explained(lagwatch, plant_url):
    untrusted = lagwatch("browse", plant_url)
    assert untrusted.code == 1
    assert "lagwatch trust" in untrusted.err
    with dead_url() as url:
        absent = lagwatch("browse", url, *PLAIN)
    assert absent.code == 1
    assert "connection refused" in absent.err
