// One monitor: what is wrong, the charts, the tags to blame and the quality of its data.

import { Chart } from "./chart.js";
import { showHistory } from "./history.js";
import { STATES, badge, dateAndTime, direction, duration, element, fill, find, gauge, number, percent, seconds } from "./parts.js";

const MOST_MISSING_SHOWN = 8;
let charts;

// `pastId` names the alarm that the viewer has picked from the history, if any.
export function showDetail(monitor, pastId) {
  const { result, states, trend } = monitor;
  const past = monitor.episodes?.find((episode) => episode.raised.id === pastId)?.raised;
  find("#detail").hidden = false;
  find("#detail").dataset.alarm = states.includes("alarm") && !past;
  fill(find("#name"), monitor.name);
  fill(find("#state"), ...states.map((state) => badge(state)));
  fill(find("#summary"), summary(monitor));
  charts ??= ["#t2", "#spe"].map((figure) => new Chart(find(figure)));
  for (const chart of charts) chart.show(trend, past ? null : result);
  showChartControls(monitor, past);
  showBlame(monitor, past);
  showQuality(monitor);
  showHistory(monitor, past);
}

function summary({ states, result, episodes, model, now }) {
  if (!result) return "Waiting for the first sample.";
  const active = result.alarm && episodes?.[0] && !episodes[0].cleared;
  const [top] = result.top_tags;
  const estimated = result.missing.length ? `No good value for ${list(result.missing)}` : "A recent value was missing";
  const sentences = {
    alarm: [
      top && `${top.tag} is ${top.direction === "high" ? "higher" : "lower"} than expected.`,
      active && `Raised ${duration(Math.round(now - seconds(episodes[0].raised.time)))} ago.`,
    ],
    exceeds: [`An alarm needs ${model.on_delay} samples in a row over a limit.`],
    stale: [`No result since ${dateAndTime(seconds(result.time))}: the unit is not being watched.`],
    invalid: [`The unit is not being watched: ${result.reason || "too many inputs are missing"}.`],
    degraded: [`${estimated}; an estimate stands in.`],
    warming: ["Collecting the first samples."],
    suppressed: ["The unit is stopped, so it is not being watched."],
  };
  return states.flatMap((state) => sentences[state] ?? []).filter(Boolean).join(" ");
}

function list(names) {
  const more = names.length - MOST_MISSING_SHOWN;
  return names.slice(0, MOST_MISSING_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function showChartControls({ span, spans, trend }, past) {
  const button = (each) => element("button", { "data-span": each, "aria-pressed": each === span }, duration(each));
  const back = past ? [element("button", { "data-alarm": "" }, "Back to now")] : [];
  const around = past && (trend.time.length ? "Around" : "No results are kept from around");
  fill(find("#spans"), ...back, ...spans.map(button));
  fill(find("#window"), past ? `${around} the alarm of ${dateAndTime(seconds(past.time))}` : "");
  for (const mark of document.querySelectorAll(".key i")) {
    mark.parentNode.classList.toggle("shown", trend.bands.some((band) => band.kind === mark.className));
  }
}

function showBlame({ result }, past) {
  const tags = (past ?? result)?.top_tags ?? [];
  const judged = result && result.t2 !== null;
  const nothing = judged ? "None: both statistics are within their limits." : "Unknown while there are no statistics.";
  fill(find("#blame h3 small"), past ? `at ${dateAndTime(seconds(past.time))}` : "");
  fill(find("#blame > div"), tags.length ? element("ul", {}, ...tags.map(blameRow)) : element("p", { class: "empty" }, nothing));
}

function blameRow(blame) {
  const { value, expected, unit } = blame;
  // Enough digits to tell the two apart.
  const needed = Math.ceil(Math.log10(Math.abs(value / (value - expected)))) + 2;
  const digits = Number.isFinite(needed) ? Math.min(Math.max(needed, 3), 7) : 3;
  const amount = (quantity) => element("b", {}, `${number(quantity, digits)} ${unit}`.trim());
  return element(
    "li",
    {},
    element("b", {}, blame.tag, element("span", { class: "direction" }, direction(blame))),
    element("span", {}, percent(blame.share)),
    gauge(blame.share),
    element("small", {}, "reads ", amount(value), ", expected ", amount(expected)),
  );
}

function showQuality({ result, model, trend }) {
  const counts = Object.entries(trend.statuses).filter(([, count]) => count);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const word = (status) => (status === "ok" ? "good" : STATES[status].toLowerCase().replace(" data", ""));
  // Rounding must not hide a single bad sample.
  const share = (count) => (count === total ? "all" : count > 0.99 * total ? "over 99%" : count < 0.01 * total ? "under 1%" : percent(count / total));
  const missing = result?.missing ?? [];
  const unread = !result || (result.status === "invalid" && !missing.length);
  const inputs = unread ? `none of ${model.tags} usable` : `${model.tags - missing.length} of ${model.tags} good`;
  const facts = {
    Inputs: result?.status === "suppressed" ? "not judged while suppressed" : inputs,
    Missing: list(missing),
    "Samples shown": counts.map(([status, count]) => `${share(count)} ${word(status)}`).join(", "),
    "Last sample": result && `${dateAndTime(seconds(result.time))}, one every ${duration(model.period)}`,
    Model: `${model.method}, checksum ${model.checksum.slice(0, 12)}`,
    "Trained up to": model.trained_to?.slice(0, 10),
  };
  const rows = Object.entries(facts).filter(([, text]) => text);
  fill(find("#quality dl"), ...rows.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}
