// The broker's process, which runs until its standard input is closed.
'use strict';

const { spawn } = require('node:child_process');
const { createInterface } = require('node:readline');
const { bundledBinary } = require('./binary.cjs');

const stopTimeoutMs = 30_000;
const logCharactersKept = 16_384;

/**
 * @param {string[]} flags
 * @returns {Promise<{bootstrapServers: string, schemaRegistryUrl: string, httpUrl: string, pid: number, stop: () => Promise<void>}>}
 */
exports.serve = async (flags) => {
  const child = spawn(process.env.KLAMM_BINARY || bundledBinary(), ['serve', '--managed', ...flags], { windowsHide: true });
  /** @type {Promise<void>} */
  const closed = new Promise((resolve) => child.on('close', () => resolve()));

  let logTail = '';
  child.stderr.setEncoding('utf8').on('data', (text) => {
    logTail = (logTail + text).slice(-logCharactersKept);
    process.stderr.write(text);
  });

  /** @type {string} */
  const line = await new Promise((resolve, reject) => {
    child.on('error', reject);
    createInterface({ input: child.stdout }).once('line', resolve);
    closed.then(() => reject(new Error(logTail.trim() || `klamm ended with ${child.signalCode ?? child.exitCode} before it was ready`)));
  });

  // A broker that nobody stops must not keep this process alive. It ends when this process does.
  child.unref();
  for (const pipe of [child.stdin, child.stdout, child.stderr]) {
    /** @type {import('node:net').Socket} */ (pipe).unref();
  }

  const stop = async () => {
    // The timer also keeps this process alive until the broker has ended.
    const timer = setTimeout(() => child.kill('SIGKILL'), stopTimeoutMs);
    child.ref();
    child.stdin.destroy();
    await closed;
    clearTimeout(timer);
  };
  try {
    return { ...JSON.parse(line), pid: child.pid, stop };
  } catch (error) {
    await stop();
    throw error;
  }
};
