// Charts of the last minutes: a group's lag, and a topic's rates.
/** @import {LagPoint} from './types.js' */
import { h } from './dom.js';
import { duration, plural, rate } from './format.js';
import { empty } from './parts.js';

/** @typedef {{ageSeconds: number, value: ?number}} Point where the value is null, it is unknown */

const height = 200;
const tickWidth = 90;
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Returns 1, 2 or 5 times a power of ten, of which four reach the value.
 * @param {number} value
 */
function gridStep(value) {
  const least = Math.max(value / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {LagPoint[]} points oldest first */
export function lagChart(points) {
  if (!points.length) return empty('The lag is unknown, and this broker has not seen its past.');
  if (points.length < 2) return empty('The chart begins with the group’s first commits.');
  return chartCard('Lag', points.map(({ ageSeconds, lag }) => ({ ageSeconds, value: lag })), (lag) => plural(lag, 'record'));
}

/**
 * @param {string} title
 * @param {Point[]} points records a second, oldest first
 */
export function rateChart(title, points) {
  return points.length < 2 ? empty('The chart begins in a few seconds.') : chartCard(title, points, rate);
}

/**
 * @param {string} title
 * @param {Point[]} points
 * @param {(value: number) => string} inWords
 */
function chartCard(title, points, inWords) {
  if (points.every(({ value }) => value === null)) return empty('This is unknown while a broker does not answer.');
  /** @param {?number} value */
  const say = (value) => (value === null ? 'unknown' : inWords(value));
  const label = `${title} went from ${say(points[0].value)} to ${say(points[points.length - 1].value)} in ${duration(points[0].ageSeconds)}`;
  // Drawn at the size that it is shown, so that its labels keep theirs.
  return h('div', { className: 'card' }, draw(points, Math.min(document.body.clientWidth - 26, 1198), label, say));
}

/**
 * @param {Point[]} points
 * @param {number} width
 * @param {string} label
 * @param {(value: ?number) => string} say
 */
function draw(points, width, label, say) {
  const plot = { left: 56, right: width - 30, top: 20, bottom: height - 32 };
  const span = points[0].ageSeconds;
  const peak = Math.max(...points.map((point) => point.value ?? 0));
  const step = gridStep(peak);
  const steps = Math.max(Math.ceil(peak / step), 1);
  /** @param {number} age */
  const x = (age) => plot.right - (age / span) * (plot.right - plot.left);
  /** @param {number} value */
  const y = (value) => plot.bottom - (value / (steps * step)) * (plot.bottom - plot.top);
  /** @param {number} age */
  const when = (age) => (age ? `${duration(age)} ago` : 'now');

  const chart = svg('svg', { class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label });
  for (let value = 0; value <= steps * step; value += step) {
    chart.append(
      svg('line', { x1: plot.left, x2: plot.right, y1: y(value), y2: y(value) }),
      svg('text', { x: plot.left - 10, y: y(value) + 4, 'text-anchor': 'end' }, compact.format(value)));
  }
  const tick = [1, 2, 5, 10, 30, 60, 120, 180].find((seconds) => span / seconds <= Math.min(width / tickWidth, 7)) ?? 300;
  for (let age = 0; age <= span; age += tick) {
    chart.append(svg('text', { x: x(age), y: height - 10, 'text-anchor': 'middle' }, when(age)));
  }
  // The line breaks where the value is unknown.
  /** @type {number[][][]} */
  const runs = [[]];
  for (const { ageSeconds, value } of points) {
    if (value === null) runs.push([]);
    else runs[runs.length - 1].push([x(ageSeconds), y(value)]);
  }
  for (const run of runs.filter((known) => known.length)) {
    const line = run.join(' ');
    chart.append(svg('polygon', { points: `${run[0][0]},${plot.bottom} ${line} ${run[run.length - 1][0]},${plot.bottom}` }), svg('polyline', { points: line }));
  }
  const present = points[points.length - 1].value;
  if (present !== null) chart.append(svg('circle', { cx: plot.right, cy: y(present), r: 3.5 }));
  const slice = (plot.right - plot.left) / (points.length - 1);
  for (const { ageSeconds, value } of points) {
    chart.append(svg('rect', { x: x(ageSeconds) - slice / 2, y: plot.top, width: slice, height: plot.bottom - plot.top },
      svg('title', {}, `${say(value)}, ${when(ageSeconds)}`)));
  }
  return chart;
}
