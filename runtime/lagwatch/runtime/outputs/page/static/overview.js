// All monitors at a glance, and the gateway's own problems.

import { STATES, badge, element, fill, find, gauge, percent, shape } from "./parts.js";

const MOST_LARGE_TILES = 18;
const GAUGE_RANGE = 1.5; // times the limit; page.css puts the limit's mark to match

const urgency = (monitor) => Object.keys(STATES).indexOf(monitor.states[0]);
export const mostUrgent = (monitors) => monitors.reduce((a, b) => (urgency(b) < urgency(a) ? b : a));

export function showOverview({ gateway, monitors, problems }, chosen) {
  // A sample over a limit is not yet news, and counting it would keep the header restless.
  const settled = monitors.flatMap(({ states }) => (states[0] === "exceeds" ? ["ok"] : states.filter((state) => state !== "exceeds")));
  const count = (state) => settled.filter((each) => each === state).length;
  const present = Object.keys(STATES).filter(count);
  const tally = (state) => `${count(state)} ${{ alarm: "in alarm", invalid: "invalid" }[state] ?? STATES[state].toLowerCase()}`;
  fill(find("#gateway"), gateway);
  fill(find("#counts"), ...present.map((state) => element("li", {}, badge(state, tally(state)))));
  fill(find("#problems"), ...problems.map((text) => element("li", { "data-state": "invalid" }, shape("invalid"), text)));
  showTiles(monitors, chosen);
  document.title = `${tally(present[0])} · lagwatch ${gateway}`;
}

function showTiles(monitors, chosen) {
  const tiles = find("#tiles");
  tiles.hidden = monitors.length === 1;
  tiles.classList.toggle("many", monitors.length > MOST_LARGE_TILES);
  if (tiles.children.length !== monitors.length) {
    tiles.replaceChildren(...monitors.map(() => element("a", { class: "tile" })));
  }
  monitors.forEach((monitor, place) => showTile(tiles.children[place], monitor, chosen));
}

function showTile(tile, { name, states, share_of_limit: share, top_tag: tag }, chosen) {
  const [state] = states;
  const detail = tag ?? (share === null ? null : `${percent(share)} of limit`);
  const words = [...states.map((each) => STATES[each]), detail].filter(Boolean).join(" · ");
  tile.href = `#${encodeURIComponent(name)}`;
  tile.title = tile.ariaLabel = `${name}: ${words}`;
  tile.ariaCurrent = name === chosen;
  tile.dataset.state = state;
  tile.classList.toggle("unmeasured", share === null);
  fill(tile, shape(state), element("b", {}, name), element("span", {}, words), gauge(share / GAUGE_RANGE));
}
