'use strict';

/**
 * @param {import('./api.cjs').Call} call
 * @returns {import('../types/index.cjs').Faults}
 */
exports.faultsOf = (call) => {
  /** @type {(fault: string, body: object) => Promise<any>} */
  const post = (fault, body) => call('POST', `faults/${fault}`, body);
  return {
    async stop(broker) { await post('stop', { broker }); },
    async kill(broker) { await post('kill', { broker }); },
    async restart(...brokers) { await post('restart', { brokers }); },
    async moveLeader(topic, partition, to) { return (await post('move-leader', { topic, partition, to })).broker; },
    async moveCoordinator(of, to) { return (await post('move-coordinator', { to, ...of })).broker; },
    async hold(broker, topic) { await post('hold', { broker, topic }); },
    async release(broker, topic) { await post('release', { broker, topic }); },
    async rebalance(group) { await post('rebalance', { group }); },
    async disturb(requests) { return (await post('requests', requests)).id; },
    async clear(rule) { await call('DELETE', rule === undefined ? 'faults' : `faults/requests/${encodeURIComponent(rule)}`); },
  };
};
