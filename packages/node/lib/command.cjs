#!/usr/bin/env node
// The klamm command. Node cannot exec, so this passes on signals and the exit status.
'use strict';

const { spawn } = require('node:child_process');
const { constants } = require('node:os');
const { isatty } = require('node:tty');
const { bundledBinary } = require('./binary.cjs');

const child = spawn(bundledBinary(), process.argv.slice(2), { stdio: 'inherit' });

for (const signal of /** @type {const} */ (['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'])) {
  // A terminal sends these two to the child as well, which would take a second one for impatience.
  const fromTerminal = (signal === 'SIGINT' || signal === 'SIGQUIT') && [0, 1, 2].some(isatty);
  process.on(signal, () => fromTerminal || child.kill(signal));
}
// SIGKILL cannot be passed on. Windows ends the child by itself; elsewhere a shell does, if its pipe closes with nothing written.
if (process.platform !== 'win32' && child.pid) {
  // It gets no environment: where sh is bash, TMOUT would end the read, and with it the child.
  const watchdog = spawn('/bin/sh', ['-c', `read -r _ || kill ${child.pid}`], { stdio: ['pipe', 'ignore', 'ignore'], detached: true, env: {} });
  watchdog.stdin.on('error', () => {}); // it has nothing left to watch by then
  child.on('exit', () => watchdog.stdin.end('\n'));
}

child.on('exit', (status, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : status ?? 1;
});
