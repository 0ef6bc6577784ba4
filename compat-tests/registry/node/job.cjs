// Runs the job on standard input with one client. See job in clients_test.go.
const fs = require('node:fs');

/**
 * @typedef {{url: string, user: string, password: string, descriptors: string, write: boolean, records: Item[]}} Job
 * @typedef {{topic: string, way: string, schema: any, message: string, value: any, payload: string, header: string}} Item
 * @typedef {{payload: Buffer, header?: Buffer}} Encoded
 * @typedef {{write: (record: Item) => Promise<Encoded>, read: (record: Item, encoded: Encoded) => Promise<any>}} Client
 */

/** @param {(job: Job) => Client} connect makes a client for each record, so that nothing comes from a cache. */
module.exports = async (connect) => {
  const job = JSON.parse(fs.readFileSync(0, 'utf8'));
  const results = [];
  for (const record of job.records) {
    try {
      if (job.write) {
        const { payload, header } = await connect(job).write(record);
        results.push({ payload: payload.toString('base64'), header: header?.toString('base64') });
      } else {
        const header = record.header ? Buffer.from(record.header, 'base64') : undefined;
        results.push({ value: await connect(job).read(record, { payload: Buffer.from(record.payload, 'base64'), header }) });
      }
    } catch (error) {
      results.push({ error: error.stack });
    }
  }
  console.log(JSON.stringify(results));
};
