// A monitor's alarms, from the journal.

import { badge, dateAndTime, direction, duration, element, fill, find, percent, seconds } from "./parts.js";

const COLUMNS = ["Raised", "State", "Lasted", "Over limit", "Tags to blame"];

export function showHistory(monitor, past) {
  const episodes = monitor.episodes ?? [];
  const nothing = monitor.episodes ? "The journal holds no alarm of this monitor." : "The journal cannot be read.";
  const head = element("tr", {}, ...COLUMNS.map((column) => element("th", {}, column)));
  const rows = episodes.map((episode, place) => row(episode, place === 0 && monitor.states.includes("alarm"), monitor.now, past));
  fill(find("#history h3 small"), episodes.length ? "Pick a time to see that alarm's charts and tags" : "");
  fill(
    find("#history > div"),
    episodes.length
      ? element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows))
      : element("p", { class: "empty" }, nothing),
  );
}

function row({ raised, cleared }, inAlarm, now, past) {
  const active = inAlarm && !cleared;
  const until = cleared ? seconds(cleared.time) : now;
  const cells = [
    element("button", { "data-alarm": raised.id, "data-time": seconds(raised.time) }, dateAndTime(seconds(raised.time))),
    active ? badge("alarm", "Active") : cleared?.status === "suppressed" ? "Unit stopped" : "Cleared",
    cleared || active ? duration(until - seconds(raised.time)) : "—",
    [raised.t2 > raised.t2_limit && "T²", raised.spe > raised.spe_limit && "SPE"].filter(Boolean).join(", "),
    raised.top_tags.map((blame) => element("span", {}, `${blame.tag} ${direction(blame)} ${percent(blame.share)}`)),
  ];
  return element("tr", { "aria-current": raised === past }, ...cells.map((cell) => element("td", {}, ...[cell].flat())));
}
