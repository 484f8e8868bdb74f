// The pieces that every view is made of. Names only ever enter the page as text nodes.

// Most urgent first.
export const STATES = {
  alarm: "Alarm",
  stale: "Stale",
  invalid: "Invalid data",
  degraded: "Degraded",
  exceeds: "Over limit",
  warming: "Warming up",
  suppressed: "Suppressed",
  ok: "Normal",
};

export const find = (selector) => document.querySelector(selector);

export function element(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

// Replaces only what has changed, so that focus, selected text and a click under way survive a refresh.
export function fill(parent, ...children) {
  const draft = parent.cloneNode();
  draft.append(...children);
  patch(parent, draft);
}

function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!shown.cloneNode().isEqualNode(wanted.cloneNode())) return shown.replaceWith(wanted);
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  if (old.length !== fresh.length) return shown.replaceChildren(...fresh);
  old.forEach((child, place) => patch(child, fresh[place]));
}

export function shape(state) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const use = svg.appendChild(document.createElementNS(svg.namespaceURI, "use"));
  svg.setAttribute("class", "shape");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#shape-${state}`);
  return svg;
}

export const badge = (state, text = STATES[state]) =>
  element("span", { class: "badge", "data-state": state }, shape(state), text);

export function gauge(share) {
  const level = element("i");
  level.style.width = `${Math.round(100 * Math.min(Math.max(share, 0), 1))}%`;
  return element("div", { class: "gauge" }, level);
}

export function number(value, digits = 3) {
  if (value === null || value === undefined) return "—";
  const size = Math.abs(value);
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return value.toExponential(digits - 1);
  return size >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toPrecision(2))} s`;
  const whole = Math.round(seconds);
  const place = UNITS.findIndex(([, size]) => size <= whole);
  const [[unit, size], [lesserUnit, lesserSize] = []] = UNITS.slice(place);
  const rest = Math.floor((whole % size) / lesserSize);
  return `${Math.floor(whole / size)} ${unit}${rest ? ` ${rest} ${lesserUnit}` : ""}`;
}

// Swedish is the locale that writes dates as ISO 8601 does. Times are in the viewer's zone.
const stamp = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });
export const dateAndTime = (seconds) => stamp.format(1000 * seconds);
export const timeOfDay = (seconds) => dateAndTime(seconds).slice(11);
const zones = new Intl.DateTimeFormat("en", { timeZoneName: "short" });
export const zone = (seconds) => zones.formatToParts(1000 * seconds).at(-1).value;
export const seconds = (isoTime) => Date.parse(isoTime) / 1000;

export const direction = (blame) => (blame.direction === "high" ? "▲\u00a0high" : "▼\u00a0low");
