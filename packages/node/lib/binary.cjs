'use strict';

/** @returns {string} the path of the binary in this platform's package */
exports.bundledBinary = () => {
  const name = `klamm-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${process.platform === 'win32' ? 'klamm.exe' : 'klamm'}`);
  } catch (cause) {
    const { version } = require('../package.json');
    throw new Error(`klamm's binary for this platform is not installed; install the file ${name}-${version}.tgz of the same release`, { cause });
  }
};
