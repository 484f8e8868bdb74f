// Adds to the node-opcua test server: units, history, a big folder, many small ones, and a cycle.
module.exports = (ua, server) => {
  const space = server.engine.addressSpace;
  const namespace = space.getNamespace("urn:plc");
  const site = namespace.addFolder(space.rootFolder.objects, { browseName: "Site" });
  const number = (parent, browseName) =>
    namespace.addVariable({
      componentOf: parent,
      browseName,
      dataType: "Float",
      value: { dataType: ua.DataType.Float, value: 1.5 },
    });

  const big = namespace.addFolder(site, { browseName: "Big" });
  for (let count = 0; count < 1100; count++) number(big, `N${count}`);
  const loops = namespace.addFolder(site, { browseName: "Loops" });
  for (let count = 0; count < 30; count++) {
    const loop = namespace.addFolder(loops, { browseName: `FIC${count}` });
    number(loop, "PV");
    loop.addReference({ referenceType: "Organizes", nodeId: loops });
  }

  const logged = namespace.addFolder(site, { browseName: "Logged" });
  const start = Date.parse("2025-03-01T00:00:00Z");
  for (const [browseName, every] of [["Fast", 1], ["Slow", 1000]]) {
    const node = namespace.addAnalogDataItem({
      componentOf: logged,
      browseName,
      dataType: "Double",
      engineeringUnits: ua.standardUnits.degree_celsius,
      engineeringUnitsRange: { low: 0, high: 5000 },
    });
    space.installHistoricalDataNode(node, { maxOnlineValues: 10000 });
    for (let second = 0; second < 4500; second += every) {
      const status = second === 70 ? ua.StatusCodes.UncertainLastUsableValue : ua.StatusCodes.Good;
      node.setValueFromSource({ dataType: "Double", value: second }, status, new Date(start + second * 1000));
    }
  }
};
