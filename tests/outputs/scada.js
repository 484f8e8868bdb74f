// Another vendor's client: connects securely, reads a variable, and asks for the active alarms.
const ua = require("../support/node_opcua/node_modules/node-opcua");
const [url, folder, certificateFile, privateKeyFile, applicationUri] = process.argv.slice(2);

async function main() {
  const client = ua.OPCUAClient.create({
    securityMode: ua.MessageSecurityMode.SignAndEncrypt,
    securityPolicy: ua.SecurityPolicy.Aes256_Sha256_RsaPss,
    clientCertificateManager: new ua.OPCUACertificateManager({ rootFolder: folder, automaticallyAcceptUnknownCertificate: true }),
    connectionStrategy: { maxRetry: 0 },
    certificateFile,
    privateKeyFile,
    applicationUri,
  });
  await client.connect(url);
  const session = await client.createSession();
  const tags = await session.read({ nodeId: "ns=2;s=reactor.TopTags", attributeId: ua.AttributeIds.Value });
  const subscription = await session.createSubscription2({ requestedPublishingInterval: 50, publishingEnabled: true });
  const events = await subscription.monitor(
    { nodeId: "i=2253", attributeId: ua.AttributeIds.EventNotifier },
    { queueSize: 10, filter: ua.constructEventFilter(["Message", "ActiveState.Id", "ConditionId"]) },
    ua.TimestampsToReturn.Both,
  );
  events.on("changed", ([message, active, condition]) => {
    if (active.value === null) return; // the event that opens a refresh
    console.log("@" + JSON.stringify([tags.value.value, message.value.text, active.value, `${condition.value}`]));
    client.disconnect().then(() => process.exit());
  });
  await ua.callConditionRefresh(session, subscription.subscriptionId);
}

main();
