// Calls to the broker's HTTP API.
'use strict';

const { once } = require('node:events');
const { request } = require('node:http');
const { json } = require('node:stream/consumers');

/** @typedef {(method: string, route: string, body?: object) => Promise<any>} Call */

/**
 * @param {string} httpUrl
 * @returns {Call}
 */
exports.caller = (httpUrl) => async (method, route, body) => {
  // The global agent and fetch may be set to use a proxy; an agent of its own is not.
  const sent = request(`${httpUrl}/api/v1/${route}`, { method, agent: false, headers: { 'Content-Type': 'application/json' } });
  const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
  /** @type {any} */
  const answer = await json(response);
  if (response.statusCode !== 200) throw new Error(answer.error);
  return answer;
};
