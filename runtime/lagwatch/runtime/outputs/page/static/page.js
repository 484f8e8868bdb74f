// Asks the gateway for its state each second, and says so plainly when no answer comes.

import { showDetail } from "./detail.js";
import { mostUrgent, showOverview } from "./overview.js";
import { dateAndTime, duration, fill, find, zone } from "./parts.js";

const REFRESH_MS = 1000;
const STALE_MS = 4000;
const GIVE_UP_MS = 10000;

let view = {}; // the viewer's choices for the monitor shown: span, and a past alarm's id and time
let followed; // the monitor shown while the viewer has picked none
let contact = { here: Date.now(), there: null }; // the last answer, by the viewer's clock and the gateway's
let newest = 0;
let timer;

async function ask(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const reply = await fetch(`api/${path}?${new URLSearchParams(given)}`, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function nameInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1); // typed with a bare %
  }
}

function choose(monitors) {
  const picked = monitors.find((monitor) => monitor.name === nameInAddress());
  if (picked) return picked.name;
  // Left alone, as on a wall, the page turns to an alarm, and stays with it while it lasts.
  const [present, urgent] = [monitors.find((monitor) => monitor.name === followed), mostUrgent(monitors)];
  const inAlarm = (monitor) => monitor.states[0] === "alarm";
  if (!present || (inAlarm(urgent) && !inAlarm(present))) [followed, view] = [urgent.name, {}];
  return followed;
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++newest;
  try {
    const asked = Date.now();
    const overview = await ask("overview");
    const name = choose(overview.monitors);
    const monitor = await ask("monitor", { name, span: view.span, around: view.time });
    if (turn !== newest) return;
    showOverview(overview, name);
    showDetail(monitor, view.alarm);
    contact = { here: asked, there: overview.now };
  } catch (error) {
    console.warn(error); // the viewer is told by the banner, once the page is stale
  }
  if (turn === newest) timer = setTimeout(refresh, REFRESH_MS);
  showFreshness();
}

function showFreshness() {
  const silence = Math.abs(Date.now() - contact.here);
  const stale = silence > STALE_MS;
  const when = contact.there && `${dateAndTime(contact.there)} ${zone(contact.there)}`;
  document.body.classList.toggle("stale", stale);
  find("#stale").hidden = !stale;
  fill(find("#clock"), stale ? "Not live" : when ? `Live · ${when}` : "Connecting");
  if (!stale) return;
  const age = when ? ` What is shown is from ${when}, ${duration(Math.round(silence / 1000))} ago.` : "";
  fill(find("#stale"), `Stale: the gateway does not answer.${age}`);
  document.title = "Stale · lagwatch";
}

find("#detail").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const { span, alarm, time } = target.dataset;
  view = span ? { ...view, span } : { span: view.span, ...(alarm && { alarm: Number(alarm), time }) };
  if (alarm) find("#detail").scrollIntoView({ block: "start" });
  refresh();
});
addEventListener("hashchange", async () => {
  view = {};
  await refresh();
  find("#t2").scrollIntoView({ block: "nearest" });
});
document.addEventListener("visibilitychange", refresh);
setInterval(showFreshness, 500);
refresh();
