'use strict';

const { fileURLToPath } = require('node:url');
const { caller } = require('./api.cjs');
const { faultsOf } = require('./faults.cjs');
const { serve } = require('./process.cjs');

/**
 * @param {import('../types/index.cjs').Options} options
 * @returns {string[]}
 */
function flagsOf({ brokers = 1, topics = [], settings = {}, seed, logLevel = 'warn', ...rest }) {
  const [unknown] = Object.keys(rest);
  if (unknown) throw new TypeError(`klamm has no option ${unknown}; it takes brokers, topics, settings, seed and logLevel`);
  return [
    '--faults',
    `--brokers=${brokers}`,
    `--log-level=${logLevel}`,
    ...[topics].flat().map((topic) => `--topic=${topic}`),
    ...Object.entries(settings).map(([key, value]) => `--override=${key}=${value}`),
    ...(seed === undefined ? [] : [`--apply=${typeof seed === 'string' ? seed : fileURLToPath(seed.href)}`]),
  ];
}

/** @type {typeof import('../types/index.cjs').start} */
exports.start = async (options = {}) => {
  const broker = await serve(flagsOf(options));
  const call = caller(broker.httpUrl);
  return {
    ...broker,
    faults: faultsOf(call),
    async wait(group, how = {}) { await call('POST', 'wait', { group, timeoutMs: 30_000, ...how }); },
    async reset() { await call('POST', 'reset', {}); },
    [Symbol.asyncDispose]: broker.stop,
  };
};
