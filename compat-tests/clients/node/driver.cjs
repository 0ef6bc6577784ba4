// Does one job with KafkaJS.
const { readFileSync } = require('node:fs');
const { CompressionCodecs, CompressionTypes, ConfigResourceTypes, Kafka, Partitioners, logLevel } = require('kafkajs');

CompressionCodecs[CompressionTypes.Snappy] = require('kafkajs-snappy');

const job = JSON.parse(process.argv[2]);
const { topic } = job;

function unsecuredToken() {
  const parts = [{ alg: 'none' }, { sub: 'alice', exp: Math.floor(Date.now() / 1000) + 3600 }];
  return [...parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')), ''].join('.');
}

const kafka = new Kafka({
  brokers: [job.bootstrap],
  logLevel: logLevel.WARN,
  logCreator: () => (entry) => console.error(entry.log),
  connectionTimeout: 30000,
  ssl: job.ca ? { ca: [readFileSync(job.ca)] } : false,
  sasl: job.mechanism
    ? {
        mechanism: job.mechanism.toLowerCase(),
        username: 'alice',
        password: 'alice-secret',
        oauthBearerProvider: async () => ({ value: unsecuredToken() }),
      }
    : undefined,
});

async function produce() {
  const transactional = job.transaction ? { transactionalId: topic, idempotent: true, maxInFlightRequests: 1 } : {};
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, ...transactional });
  await producer.connect();
  const sender = job.transaction ? await producer.transaction() : producer;
  await sender.send({
    topic,
    compression: { gzip: CompressionTypes.GZIP, snappy: CompressionTypes.Snappy }[job.codec],
    messages: job.records.map(({ key, value, headers }) => ({ key, value, headers: Object.fromEntries(headers ?? []) })),
  });
  if (job.transaction) await sender[job.transaction]();
  await producer.disconnect();
}

// KafkaJS reads only as a member of a group, so a plain read is a member that does not commit.
async function consume() {
  const consumer = kafka.consumer({ groupId: job.group, heartbeatInterval: 200, maxWaitTimeInMs: 200 });
  await consumer.subscribe({ topics: [job.pattern ? new RegExp(job.pattern) : topic], fromBeginning: true });
  if (job.since) {
    const admin = kafka.admin();
    await admin.setOffsets({ groupId: job.group, topic, partitions: await admin.fetchTopicOffsetsByTimestamp(topic, job.since) });
    await admin.disconnect();
  }
  await new Promise((resolve, reject) => {
    let count = 0;
    const eachMessage = async ({ topic, partition, message }) => {
      if (job.count > 0 && count >= job.count) return;
      const last = ++count === job.count;
      const offset = Number(message.offset);
      const headers = Object.entries(message.headers).map(([name, value]) => [name, value.toString()]);
      console.log(JSON.stringify({ topic, partition, offset, key: message.key?.toString(), value: message.value?.toString(), headers }));
      if (last && job.action === 'join') await consumer.commitOffsets([{ topic, partition, offset: String(offset + 1) }]);
      if (last) resolve();
    };
    process.on('SIGTERM', resolve);
    consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || reject(payload.error));
    consumer.run({ autoCommit: false, eachMessage }).catch(reject);
  });
  await consumer.disconnect();
}

async function administer() {
  const admin = kafka.admin();
  await admin.connect();
  const configEntries = [{ name: 'retention.ms', value: '12345678' }];
  await admin.createTopics({ waitForLeaders: false, topics: [{ topic, numPartitions: 2, replicationFactor: 1, configEntries }] });
  await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
  let partitions = 0;
  while (partitions < 3) {
    partitions = (await admin.fetchTopicMetadata()).topics.find(({ name }) => name === topic)?.partitions.length ?? 0;
  }
  const { resources } = await admin.describeConfigs({ resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configNames: ['retention.ms'] }] });
  console.log(JSON.stringify({ key: String(partitions), value: resources[0].configEntries[0].configValue }));
  await admin.deleteTopics({ topics: [topic] });
  await admin.disconnect();
}

({ produce, admin: administer })[job.action]?.() ?? consume();
