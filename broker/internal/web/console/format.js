// Turns numbers into words.

const unknown = '–';
const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

/** @param {?number} value */
export function count(value) {
  return value === null || value < 0 ? unknown : grouped.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** @param {?number} perSecond */
export function rate(perSecond) {
  if (perSecond === null) return unknown;
  return `${count(perSecond < 10 ? perSecond : Math.round(perSecond))}/s`;
}

/** @param {?number} bytes */
export function size(bytes) {
  if (bytes === null || bytes < 0) return unknown;
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return `${count(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`;
}

/** @param {number | 'never' | null} seconds */
export function duration(seconds) {
  if (seconds === null) return unknown;
  if (seconds === 'never') return seconds;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86400)} days`;
}

/**
 * Writes a timestamp in the browser's time zone.
 * @param {number} ms
 */
export function time(ms) {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60000);
  return ms < 0 || Number.isNaN(local.getTime()) ? unknown : local.toISOString().replace('T', ' ').replace('Z', '');
}
