// These tests run the binary that KLAMM_BINARY names, and use its commands as their Kafka client.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import http from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { start } from '../lib/index.mjs';

const run = promisify(execFile);
const get = async (url) => (await fetch(url)).json();

async function cli(klamm, words, input = '') {
  const running = run(process.env.KLAMM_BINARY, [...words.split(' '), '-b', klamm.bootstrapServers]);
  running.child.stdin.end(input || undefined);
  return (await running).stdout;
}

async function started(t, options) {
  const klamm = await start(options);
  t.after(() => klamm.stop());
  return klamm;
}

// script runs CommonJS in a process of its own, with start in scope.
const script = (source, env) => run(process.execPath, ['-e', `const { start } = require('klamm'); ${source}`], {
  cwd: new URL('..', import.meta.url), env: { ...process.env, ...env }, timeout: 60_000,
});

test('options reach the broker', async (t) => {
  const klamm = await started(t, { brokers: 2, topics: ['orders'], settings: { 'num.partitions': 7 } });
  assert.equal(klamm.bootstrapServers.split(',').length, 2);
  assert.match(await cli(klamm, 'topics'), /^orders +7 /m);
  assert.deepEqual(await get(`${klamm.schemaRegistryUrl}/subjects`), []);
});

test('a failed start rejects with the reason', async () => {
  await assert.rejects(start({ settings: { 'num.partitions': 'many' } }), /num\.partitions.*many/);
  await assert.rejects(start({ topic: 'orders' }), /no option topic/);
  assert.match((await script('start().catch((error) => console.log(error.message))', { KLAMM_BINARY: './absent' })).stdout, /absent/);
  assert.match((await script('start().catch((error) => console.log(error.message))', { KLAMM_BINARY: '' })).stdout, /install the file klamm-/);
});

test('disposing ends the process and removes its directory', async (t) => {
  const dir = mkdtempSync(join(tmpdir(), 'wrapper-'));
  t.after(() => rmSync(dir, { recursive: true }));
  const { stdout } = await script(`start().then(async (klamm) => {
    console.log(fs.readdirSync(os.tmpdir()).length);
    await klamm[Symbol.asyncDispose]();
    await klamm.stop();
    console.log(klamm.pid);
  })`, { TMPDIR: dir });
  const [directories, pid] = stdout.trim().split('\n').map(Number);
  assert.equal(directories, 1);
  assert.deepEqual(readdirSync(dir), []);
  assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
});

test('a forgotten stop does not keep the process alive, and the log is passed on', async () => {
  const { stderr } = await script(`start({ logLevel: 'info' }).then((klamm) => klamm.faults.clear())`);
  assert.match(stderr, /faults are on/);
});

test('reset returns to the seed', async (t) => {
  const klamm = await started(t, { seed: new URL('../../testdata/seed.yaml', import.meta.url) });
  await cli(klamm, 'produce greetings', 'later\n');
  assert.equal(await cli(klamm, 'consume greetings -e'), 'hello\nlater\n');
  await klamm.reset();
  assert.equal(await cli(klamm, 'consume greetings -e'), 'hello\n');
});

test('wait ends with the commit, and does not use the global agent', async (t) => {
  t.mock.method(http.globalAgent, 'addRequest', () => assert.fail('this agent may be a proxy'));
  const klamm = await started(t, { topics: ['orders'] });
  await cli(klamm, 'produce orders', 'one\n');
  await cli(klamm, 'groups reset billing -t orders --to earliest --execute');
  await assert.rejects(klamm.wait('billing', { timeoutMs: 50 }), /billing/);
  await cli(klamm, 'groups reset billing -t orders --to latest --execute');
  await klamm.wait('billing');
  await assert.rejects(klamm.wait('billing', { stable: true, timeoutMs: 50 }), /billing/);
});

test('each fault reaches the broker', async (t) => {
  const klamm = await started(t, { brokers: 3, topics: ['orders:1:3'], settings: { 'offsets.topic.num.partitions': 1 } });
  const { faults } = klamm;
  const inForce = () => get(`${klamm.httpUrl}/api/v1/faults`);

  assert.equal(await faults.moveLeader('orders', 0, 2), 2);
  await cli(klamm, 'groups reset billing -t orders --to earliest --execute');
  assert.equal(await faults.moveCoordinator({ group: 'billing' }, 1), 1);
  await assert.rejects(faults.rebalance('nobody'), /nobody/);

  await faults.hold(3, 'orders');
  assert.deepEqual((await inForce()).held, [{ broker: 3, topic: 'orders' }]);
  await faults.release(3, 'orders');
  assert.deepEqual((await inForce()).held, []);

  const requests = { delayMs: 250, drop: true, api: 'Produce', topic: 'orders', clientId: 'app', broker: 1, times: 2 };
  const id = await faults.disturb(requests);
  assert.deepEqual((await inForce()).requests, [{ id, hits: 0, ...requests }]);
  await faults.disturb({ fail: 'NOT_ENOUGH_REPLICAS', api: 'Produce' });
  await faults.clear(id);
  assert.deepEqual((await inForce()).requests.map((rule) => rule.fail), ['NOT_ENOUGH_REPLICAS']);
  await faults.clear();
  assert.deepEqual((await inForce()).requests, []);

  await faults.stop(3);
  assert.deepEqual((await inForce()).stopped, [3]);
  await faults.restart(3);
  await faults.kill(2);
  assert.deepEqual((await inForce()).stopped, [2]);
});

test("the command's watchdog gets none of the user's shell settings", { skip: process.platform === 'win32' }, async () => {
  const { stdout } = await script(`
    const processes = require('node:child_process'), { spawn } = processes;
    processes.spawn = (file, args, options) => {
      if (file === '/bin/sh') console.log('TMOUT is', (options.env ?? process.env).TMOUT);
      return spawn(file, args, options);
    };
    require('./lib/binary.cjs').bundledBinary = () => 'true';
    require('./lib/command.cjs');`, { TMOUT: '1' });
  assert.equal(stdout, 'TMOUT is undefined\n');
});
