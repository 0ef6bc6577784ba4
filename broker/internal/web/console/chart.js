// The chart of a group's lag.
/** @import {LagPoint} from './types.js' */
import { h } from './dom.js';
import { count, duration, plural } from './format.js';
import { empty } from './parts.js';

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
  if (points.length < 2) return empty('The chart begins with the group’s first commits.');
  // Drawn at the size that it is shown, so that its labels keep theirs.
  return h('div', { className: 'card' }, draw(points, Math.min(document.body.clientWidth - 26, 1198)));
}

/**
 * @param {LagPoint[]} points
 * @param {number} width
 */
function draw(points, width) {
  const plot = { left: 56, right: width - 30, top: 20, bottom: height - 32 };
  const span = points[0].ageSeconds;
  const peak = Math.max(...points.map((point) => point.lag));
  const step = gridStep(peak);
  const steps = Math.max(Math.ceil(peak / step), 1);
  /** @param {number} age */
  const x = (age) => plot.right - (age / span) * (plot.right - plot.left);
  /** @param {number} lag */
  const y = (lag) => plot.bottom - (lag / (steps * step)) * (plot.bottom - plot.top);
  /** @param {number} age */
  const when = (age) => (age ? `${duration(age)} ago` : 'now');

  const label = `Lag went from ${count(points[0].lag)} to ${plural(points[points.length - 1].lag, 'record')} in ${duration(span)}`;
  const chart = svg('svg', { class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label });
  for (let lag = 0; lag <= steps * step; lag += step) {
    chart.append(
      svg('line', { x1: plot.left, x2: plot.right, y1: y(lag), y2: y(lag) }),
      svg('text', { x: plot.left - 10, y: y(lag) + 4, 'text-anchor': 'end' }, compact.format(lag)));
  }
  const tick = [1, 2, 5, 10, 30, 60, 120, 180].find((seconds) => span / seconds <= Math.min(width / tickWidth, 7)) ?? 300;
  for (let age = 0; age <= span; age += tick) {
    chart.append(svg('text', { x: x(age), y: height - 10, 'text-anchor': 'middle' }, when(age)));
  }
  const line = points.map((point) => `${x(point.ageSeconds)},${y(point.lag)}`).join(' ');
  chart.append(svg('polygon', { points: `${plot.left},${plot.bottom} ${line} ${plot.right},${plot.bottom}` }), svg('polyline', { points: line }));
  chart.append(svg('circle', { cx: plot.right, cy: y(points[points.length - 1].lag), r: 3.5 }));
  const slice = (plot.right - plot.left) / (points.length - 1);
  for (const { ageSeconds, lag } of points) {
    chart.append(svg('rect', { x: x(ageSeconds) - slice / 2, y: plot.top, width: slice, height: plot.bottom - plot.top },
      svg('title', {}, `${plural(lag, 'record')}, ${when(ageSeconds)}`)));
  }
  return chart;
}
