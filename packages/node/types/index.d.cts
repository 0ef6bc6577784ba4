/// <reference lib="esnext.disposable" />

export interface Options {
  /** How many brokers, with ids from 1. The default is 1. */
  brokers?: number;
  /** Topics to create, each as NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]]. */
  topics?: readonly string[];
  /** Kafka's broker settings. */
  settings?: Readonly<Record<string, string | number | boolean>>;
  /** A file for `klamm apply`, as a path or a file URL. */
  seed?: string | { readonly href: string };
  /** The least level that is logged to standard error. The default is warn. */
  logLevel?: 'trace' | 'debug' | 'info' | 'warn' | 'error';
}

/** A running cluster. It keeps no process alive, and never outlives the one that started it. */
export interface Klamm extends AsyncDisposable {
  /** HOST:PORT of each broker, with commas between. */
  readonly bootstrapServers: string;
  readonly schemaRegistryUrl: string;
  /** The console and the HTTP API. */
  readonly httpUrl: string;
  readonly pid: number;
  readonly faults: Faults;
  /**
   * Resolves once the group has committed all that was produced before the call or, with `stable`, once its members have
   * their partitions. After `timeoutMs`, by default 30,000, it rejects and says what holds the group up.
   */
  wait(group: string, options?: { stable?: boolean; timeoutMs?: number }): Promise<void>;
  /** Returns the cluster to its seeded state. Clients stay connected. */
  reset(): Promise<void>;
  /** Stops the cluster and deletes its data. A second call does nothing. */
  stop(): Promise<void>;
}

export interface Faults {
  /** Stops a broker, after it has handed over its leaderships. */
  stop(broker: number): Promise<void>;
  /** Stops a broker without telling the others. */
  kill(broker: number): Promise<void>;
  /** Starts these brokers again, or all that are stopped. */
  restart(...brokers: number[]): Promise<void>;
  /** Gives a partition another leader, and resolves to its id. */
  moveLeader(topic: string, partition: number, to?: number): Promise<number>;
  /** Gives a group or a transactional id another coordinator, and resolves to its id. */
  moveCoordinator(of: { group: string } | { transactionalId: string }, to?: number): Promise<number>;
  /** Keeps a follower out of the ISR, in one topic or in all. */
  hold(broker: number, topic?: string): Promise<void>;
  /** Ends a hold, and resolves once the follower is back in the ISR. */
  release(broker: number, topic?: string): Promise<void>;
  /** Makes a group rebalance. */
  rebalance(group: string): Promise<void>;
  /** Delays, fails or drops matching requests, and resolves to the rule's id. */
  disturb(requests: Requests): Promise<number>;
  /** Ends one rule, or all rules and holds. */
  clear(rule?: number): Promise<void>;
}

export interface Requests {
  /** Sends the reply this much later. */
  delayMs?: number;
  /** Answers with this error, such as NOT_ENOUGH_REPLICAS, and does not carry out the request. */
  fail?: string;
  /** Carries out the request, and closes the connection in place of the reply. */
  drop?: boolean;
  /** Only this API, such as Produce. */
  api?: string;
  topic?: string;
  clientId?: string;
  broker?: number;
  /** Ends the rule after this many requests. */
  times?: number;
}

/** Starts a cluster on free loopback ports, and resolves once it serves clients. It rejects with the broker's own message. */
export function start(options?: Options): Promise<Klamm>;
