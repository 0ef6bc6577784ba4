// The API's answers, as docs/http.md describes them.

/** @typedef {{id: number, state: string, rack: string, listeners: string[], leaders: number, replicas: number, outOfSync: number, disks: Disk[]}} Broker */
/** @typedef {{path: string, totalBytes: number, usableBytes: number}} Disk */
/** @typedef {{name: string, id: string, internal: boolean, mirror?: string, partitionCount: number, replicas: number, underReplicated: number, offline: number, unanswered?: number, records: ?number, produceRate: ?number, sizeBytes: ?number, partitions: Partition[]}} Topic */
/** @typedef {{partition: number, leader: number, replicas: number[], isr: number[], start: ?number, end: ?number, segments: ?number, sizeBytes: ?number}} Partition */
/** @typedef {{format: 'json' | 'text' | 'hex', text: string, size: number, truncated?: boolean}} Shown */
/** @typedef {{subject: string, version: number, id: number, type: string}} Schema */
/** @typedef {(Shown & {schema?: Schema, decoded?: Shown, decodeError?: string}) | null} Bytes */
/** @typedef {{partition: number, offset: number, timestamp: number, transaction?: 'committed' | 'aborted' | 'open', producerId?: string, key: Bytes, value: Bytes, headers: {key: Bytes, value: Bytes}[], hiddenHeaders?: number}} LogRecord */
/** @typedef {{records: LogRecord[], topicId: string, scanned: number, remaining: number, hidden: {aborted: number, open: number}, next: string, more: boolean, previous: string, earlier: boolean, seeking?: boolean, expired?: number, gaps?: string[]}} RecordPage */
/** @typedef {{partition: number, offset: number, producerId: string, transaction: 'committed' | 'aborted'}} Marker */
/** @typedef {{group: string, type: string, state: string, members: number, lag: ?number, lagSeconds: ?number, produceRate: ?number, consumeRate: ?number, catchUpSeconds: number | 'never' | null, knownLag: number, offline: number, partitions: Place[]}} Group */
/** @typedef {{topic: string, partition: number, member: string, committed: number, fetched: number, end: ?number, lag: ?number, lagSeconds: ?number, offline: boolean}} Place */
/** @typedef {{id: string, instanceId: string, clientId: string, host: string, assigned: Record<string, number[]>, silentSeconds?: number}} Member */
/** @typedef {{ageSeconds: number, generation: number, cause: string, member: string, reason: string}} Rebalance */
/** @typedef {{ageSeconds: number, lag: ?number}} LagPoint */
/** @typedef {{kind: string, severity: 'critical' | 'warning', group: string, topic: string, partition: ?number, evidence: string, advice: string}} Finding */
/** @typedef {{groups: Group[], findings: Finding[], gaps?: string[]}} Report */
/** @typedef {Group & {coordinator: number, memberList: Member[], rebalances: Rebalance[], lagHistory: LagPoint[], findings: Finding[]}} GroupDetail */
/** @typedef {{topic: string, partition: number, from: ?number, offset: number, start: number, end: number}} Move */
/** @typedef {{topic: string, members: number, offsets: Move[]}} Reset */

export {};
