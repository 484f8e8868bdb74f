// One statistic against its limit. The scale is logarithmic: a fault can be a thousand times the limit.

import { dateAndTime, element, fill, number, timeOfDay } from "./parts.js";

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);
const FONT = `12px ${style.fontFamily}`;
const LOWEST_SHARE = 1e-3; // of the limit; smaller values are drawn at the bottom
const LABEL_OVERHANG = 24; // pixels; nearer the right edge, a time would be cut off
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400];

export class Chart {
  constructor(figure) {
    this.name = figure.id;
    this.reading = figure.querySelector(".reading");
    this.trend = { start: 0, end: 1, time: [], bands: [] };
    this.range = [1, 10];
    const frame = figure.querySelector(".plot");
    const size = () => ({ width: frame.clientWidth, height: frame.clientHeight });
    this.plot = new uPlot({ ...size(), ...this.options() }, [[], [], []], frame);
    new ResizeObserver(() => frame.clientWidth && this.plot.setSize(size())).observe(frame);
  }

  // `latest` is the monitor's current result, or null while the past is shown.
  show(trend, latest) {
    const [values, limits] = [trend[this.name], trend[`${this.name}_limit`]];
    this.trend = trend;
    this.latest = latest;
    this.range = logRange(values, [...limits, latest?.[`${this.name}_limit`] ?? null]);
    const drawn = values.map((value) => (value === null ? null : Math.max(value, this.range[0])));
    this.plot.setData([trend.time, drawn, limits]);
    this.showReading();
  }

  showReading() {
    const point = this.plot?.cursor.idx ?? null;
    const pointed = point !== null && point < this.trend.time.length;
    if (!pointed && !this.latest) return fill(this.reading, element("b", {}, "\u00a0"));
    const read = (field) => (pointed ? this.trend[field][point] : this.latest[field]);
    const [value, limit] = [read(this.name), read(`${this.name}_limit`)];
    const over = value !== null && value > limit;
    fill(
      this.reading,
      element("small", {}, pointed ? `${timeOfDay(this.trend.time[point])} ` : ""),
      element("b", { class: over ? "over" : "" }, `${over ? "▲ " : ""}${number(value)}`),
      element("small", {}, `limit ${number(limit)}`),
    );
  }

  options() {
    const axis = { font: FONT, stroke: colour("soft"), grid: { stroke: colour("grid"), width: 1 }, ticks: { show: false } };
    return {
      padding: [6, 8, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false }, sync: { key: "trends" } },
      scales: {
        x: { range: () => [this.trend.start, this.trend.end] },
        y: { distr: 3, range: () => this.range },
      },
      axes: [
        { ...axis, size: 26, space: 90, incrs: TICK_SECONDS, values: timeLabels },
        { ...axis, size: 52, splits: () => logTicks(this.range), filter: (_, ticks) => ticks, values: tickLabels },
      ],
      series: [
        {},
        { stroke: colour("line"), width: 1.25, points: { show: false, filter: lonePoints, size: 3 } },
        { stroke: colour("ink"), width: 1.5, dash: [7, 5], paths: uPlot.paths.stepped({ align: 1 }), points: { show: false } },
      ],
      hooks: {
        drawClear: [(plot) => this.trend.bands.forEach((band) => drawBand(plot, band))],
        setCursor: [() => this.showReading()],
      },
    };
  }
}

function logRange(values, limits) {
  const known = (list) => list.filter((value) => value !== null);
  const [least, most] = [Math.min(...known(limits)), Math.max(...known(limits))];
  if (!Number.isFinite(least)) return [1, 10];
  const low = Math.max(Math.min(least / 4, ...known(values)), least * LOWEST_SHARE);
  const high = Math.max(2 * most, ...known(values));
  // Steps of a factor of two keep the axis still while values wander.
  return [2 ** Math.floor(Math.log2(low)), 2 ** Math.ceil(Math.log2(1.1 * high))];
}

function logTicks([low, high]) {
  const decades = Math.log10(high / low);
  const multiples = decades < 1.9 ? [1, 2, 5] : decades < 3.1 ? [1, 3] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / 6)) {
    ticks.push(...multiples.map((multiple) => Number(`${multiple}e${power}`)));
  }
  return ticks.filter((tick) => low <= tick && tick <= high);
}

const tickLabels = (_, ticks) => ticks.map((tick) => (tick < 1e5 && tick >= 1e-3 ? `${tick}` : tick.toExponential(0)));

function timeLabels(plot, ticks, _axis, _space, step) {
  const [from, to] = step >= 43200 ? [5, 16] : step >= 60 ? [11, 16] : [11, 19];
  const fits = (tick) => plot.valToPos(tick, "x") < plot.bbox.width / devicePixelRatio - LABEL_OVERHANG;
  return ticks.map((tick) => (fits(tick) ? dateAndTime(tick).slice(from, to) : ""));
}

// A value between two gaps has no line to show it.
function lonePoints(plot, series) {
  const values = plot.data[series];
  const absent = (point) => (values[point] ?? null) === null;
  return [...values.keys()].filter((point) => !absent(point) && absent(point - 1) && absent(point + 1));
}

function drawBand(plot, { kind, start, end }) {
  const { ctx, bbox } = plot;
  const edge = 3 * devicePixelRatio; // also the least width: one sample must show, even the newest
  const left = Math.min(plot.valToPos(start, "x", true), bbox.left + bbox.width - edge);
  const width = Math.max(plot.valToPos(end, "x", true) - left, edge);
  const paint = (name, top, height) => {
    ctx.fillStyle = colour(name);
    ctx.fillRect(left, top, width, height);
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  paint({ degraded: "caution-tint", suppressed: "rule" }[kind] ?? `${kind}-tint`, bbox.top + edge, bbox.height);
  if (kind === "alarm") paint("alarm", bbox.top, edge);
  if (kind === "degraded") paint("caution", bbox.top + bbox.height - edge, edge);
  if (kind === "invalid") hatch(ctx, left, bbox.top + edge, width, bbox.height);
  ctx.restore();
}

function hatch(ctx, left, top, width, height) {
  ctx.beginPath();
  ctx.rect(left, top, width, height);
  ctx.clip();
  ctx.beginPath();
  for (let x = left; x < left + width + height; x += 9 * devicePixelRatio) {
    ctx.moveTo(x, top);
    ctx.lineTo(x - height, top + height);
  }
  ctx.setLineDash([]);
  ctx.strokeStyle = colour("invalid");
  ctx.lineWidth = 0.5 * devicePixelRatio;
  ctx.stroke();
}
