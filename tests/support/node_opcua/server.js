// An OPC UA server from another vendor, on loopback. Its first argument is JSON options; it then takes one
// JSON command a line on stdin, and answers each with one line that starts with "@".
const options = JSON.parse(process.argv[2]);

if (options.clockOffset) {
  const RealDate = Date;
  const now = () => RealDate.now() + options.clockOffset * 1000;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, given) => (given.length ? new target(...given) : new target(now())),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
}

const fs = require("fs");
const path = require("path");
const readline = require("readline");
const ua = require("node-opcua");

const URI = "urn:plc";
const DECOY = "urn:decoy";
const tags = new Map();
const noCounts = () => ({ reads: 0, largestRead: 0, refusedReads: 0, writes: [], logins: [], sessions: 0 });
let counts = noCounts();
const table = { names: [], rows: [], served: 0 };

function variant(type, value) {
  const arrayType = Array.isArray(value) ? ua.VariantArrayType.Array : ua.VariantArrayType.Scalar;
  if (type.endsWith("Int64")) {
    const bits = BigInt.asUintN(64, BigInt(value));
    value = [Number(bits >> 32n), Number(bits & 0xffffffffn)];
  } else if (type === "Double" || type === "Float") {
    value = Array.isArray(value) ? value : Number(value ?? NaN);
  }
  return new ua.Variant({ dataType: ua.DataType[type], arrayType, value });
}

function addTag(server, namespace, name, tag) {
  namespace.addVariable({
    organizedBy: server.engine.addressSpace.rootFolder.objects,
    nodeId: `s=${name}`,
    browseName: name,
    dataType: tag.type,
    valueRank: Array.isArray(tag.value) ? 1 : -1,
    minimumSamplingInterval: 10,
    value: {
      timestamped_get: () => {
        tag.reads += 1;
        return new ua.DataValue({
          value: variant(tag.type, tag.value),
          statusCode: ua.StatusCodes[tag.status],
          sourceTimestamp: new Date(),
        });
      },
      timestamped_set: (written, done) => {
        tag.value = written.value.value;
        counts.writes.push([name, tag.value]);
        done(null, ua.StatusCodes.Good);
      },
    },
  });
}

function addTags(server, namespace, given, kept) {
  for (const [name, fields] of Object.entries(given)) {
    kept.set(name, { type: "Double", value: 0, status: "Good", reads: 0, ...fields });
    addTag(server, namespace, name, kept.get(name));
  }
}

// The table moves on by one row for each read of its first tag, so that a test knows every sample.
function onRead(request) {
  const nodes = request.nodesToRead;
  counts.reads += 1;
  counts.largestRead = Math.max(counts.largestRead, nodes.length);
  counts.timestamps = ua.TimestampsToReturn[request.timestampsToReturn];
  if (table.rows.length && nodes.some((node) => node.nodeId.value === table.names[0])) {
    const row = table.rows[table.served++ % table.rows.length];
    table.names.forEach((name, column) => (tags.get(name).value = row[column] + (tags.get(name).bias || 0)));
  }
}

class Server extends ua.OPCUAServer {
  _on_CreateSessionRequest(message, channel) {
    counts.askedSessionTimeout = message.request.requestedSessionTimeout;
    if (options.sessionTimeout) message.request.requestedSessionTimeout = options.sessionTimeout;
    return super._on_CreateSessionRequest(message, channel);
  }

  _on_ReadRequest(message, channel) {
    if (message.request.nodesToRead.length > options.refuseAbove) {
      counts.refusedReads += 1;
      const responseHeader = { serviceResult: ua.StatusCodes.BadTooManyOperations };
      return channel.send_response("MSG", new ua.ServiceFault({ responseHeader }), message);
    }
    onRead(message.request);
    return super._on_ReadRequest(message, channel);
  }
}

function certificates(name) {
  const rootFolder = path.join(options.folder, name);
  return new ua.OPCUACertificateManager({ rootFolder, automaticallyAcceptUnknownCertificate: !options.strict });
}

const commands = {
  set: (server, changes) => Object.entries(changes).forEach(([name, change]) => Object.assign(tags.get(name), change)),
  play: (server, given) => void Object.assign(table, given, { served: 0 }),
  add: (server, given) => addTags(server, server.engine.addressSpace.getNamespace(URI), given, tags),
  served: () => table.served,
  reset_counts: () => {
    counts = noCounts();
    tags.forEach((tag) => (tag.reads = 0));
  },
  stats: (server) => ({
    ...counts,
    served: table.served,
    open: server.currentSessionCount,
    tagReads: Object.fromEntries([...tags].map(([name, tag]) => [name, tag.reads])),
  }),
  drop_sessions: (server) =>
    Object.values(server.engine._sessions).forEach((session) =>
      server.engine.closeSession(session.authenticationToken, true, "Forcing"),
    ),
  // What a program download can do to a session that stays open: two namespaces trade their URIs.
  rename_namespaces: (server) => {
    const [first, second] = server.engine.addressSpace.getNamespaceArray().slice(-2);
    [first.namespaceUri, second.namespaceUri] = [second.namespaceUri, first.namespaceUri];
  },
  trust: async (server, file) => {
    await server.serverCertificateManager.trustCertificate(fs.readFileSync(file));
    await server.userCertificateManager.trustCertificate(fs.readFileSync(file));
  },
};

async function main() {
  const server = new Server({
    port: options.port,
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    registerServerMethod: ua.RegisterServerMethod.HIDDEN,
    serverCertificateManager: certificates("pki"),
    userCertificateManager: certificates("users"),
    transportSettings: options.maxMessageSize && {
      adjustTransportLimits: ({ receiveBufferSize, sendBufferSize }) => ({
        receiveBufferSize: Math.min(receiveBufferSize, 65535),
        sendBufferSize: Math.min(sendBufferSize, 65535),
        maxMessageSize: options.maxMessageSize,
        maxChunkCount: 100,
      }),
    },
    allowAnonymous: !options.users,
    defaultSecureTokenLifetime: options.channelLifetime,
    serverCapabilities: {
      maxSessions: 100,
      operationLimits: { maxNodesPerRead: options.readLimit || 0, ...options.limits },
    },
    userManager: {
      isValidUser: (name, password) => {
        counts.logins.push(name);
        return options.users?.[name] === password;
      },
    },
  });
  await server.initialize();
  server.on("create_session", () => (counts.sessions += 1));
  const order = options.swapped ? [DECOY, URI] : [URI, DECOY];
  const namespaces = Object.fromEntries(order.map((uri) => [uri, server.engine.addressSpace.registerNamespace(uri)]));
  const given = JSON.parse(fs.readFileSync(options.tags));
  commands.add(server, given);
  if (options.decoy) {
    // The same node names with other values, to catch a client that trusts an old index.
    const decoys = Object.fromEntries(Object.keys(given).map((name) => [name, { value: -999 }]));
    addTags(server, namespaces[DECOY], decoys, new Map());
  }
  if (options.table) commands.play(server, JSON.parse(fs.readFileSync(options.table)));
  if (options.setup) await require(options.setup)(ua, server);
  await server.start();
  console.log("@null");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, argument] = JSON.parse(line);
    console.log("@" + JSON.stringify((await commands[name](server, argument)) ?? null));
  }
  process.exit();
}

main();
