package reference

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Difference is a way in which Klamm is not Kafka, on purpose.
type Difference struct {
	// Name is how a step that meets the difference cites it.
	Name      string
	What, Why string
}

// Differences is the one list of them. docs/compatibility.md shows it.
var Differences = []Difference{
	{
		"wording",
		"Error messages and the documentation of settings are worded differently. Each is null where Kafka's is null",
		"Klamm's text is its own; clients act on the code",
	},
	{
		"rebalance-delay",
		"`group.initial.rebalance.delay.ms` is 0",
		"A consumer gets its first record at once. Members that start together go through one more rebalance, as they do on Kafka when one is late",
	},
	{
		"internal-replicas",
		"Unless set, internal topics have min(3, brokers) replicas and gain more as brokers join. Transaction and share state have a minimum ISR of min(2, replicas)",
		"One broker works with no settings, and a cluster is safe",
	},
	{
		"default-replicas",
		"Unless set, `default.replication.factor` is min(3, brokers), and a topic that got fewer than 3 gains more as brokers join. Unless set, `min.insync.replicas` is 2 with three replicas or more, and no cluster-wide value is stored",
		"A cluster with no settings survives the loss of a disk",
	},
	{
		"auto-create",
		"The Metadata reply that creates a topic already has its leaders",
		"No client backs off on first use",
	},
	{
		"loading",
		"A request for a coordinator that is still loading waits briefly",
		"Older clients mishandle the retry",
	},
	{
		"old-versions",
		"Request versions that Kafka 4 dropped are still served, but for Produce and Fetch in the message formats from before 0.11, and the preview v0 of the share APIs",
		"Older clients keep working",
	},
	{
		"address",
		"With no `advertised.listeners`, each connection is told an address that it can reach",
		"An unreachable address is the commonest local failure",
	},
	{
		"limits",
		"Klamm listens on loopback by default, and has tighter [limits](limits.md) on request sizes, counts, DescribeConfigs replies and what a batch inflates to (64 times the batch limit). A connection over `max.connections` is closed, not queued",
		"It is safe on a laptop",
	},
	{
		"whole-batches",
		"A fetch that reaches its byte limit ends with a whole batch",
		"Kafka adds a piece of the next one, which clients drop",
	},
	{
		"aborted-list",
		"A fetch lists aborted transactions by their first offset, and none that begins after the records that it returns",
		"Kafka lists them as they were aborted, and some beyond the byte limit. Clients skip the same records",
	},
	{
		"stable-offset",
		"The last stable offset is never below the log's start offset",
		"Kafka can report one that is, once records are deleted up to the middle of a batch in an open transaction",
	},
	{
		"features",
		"`metadata.version` is fixed at 4.4's level, and eligible leader replicas cannot be turned off",
		"There is no older Klamm to stay compatible with",
	},
	{
		"odd-produce",
		"Records whose offsets do not count up within their batch are renumbered, and a partition that one Produce names twice gets both batches",
		"Kafka stores the wrong offsets or fails with an unknown error, and drops the first batch without a word",
	},
	{
		"odd-framing",
		"A compressed batch that only Java's codecs can read is [encoded again](storage.md#compression). One that breaks its codec's rules inside the compressed data, or is in a zstd format from before 2016, may be refused where Kafka takes it",
		"Every client can read what is stored",
	},
	{
		"odd-values",
		"Null records in a Produce get INVALID_RECORD, a marker with a negative producer id gets INVALID_REQUEST, and a Fetch's negative limit for a partition counts as 0",
		"Kafka never answers the first, and fails the others with an unknown error",
	},
	{
		"count-limits",
		"Topics and partitions beyond `klamm.max.topics` and `klamm.max.partitions` get POLICY_VIOLATION, and groups beyond `klamm.max.groups` GROUP_MAX_SIZE_REACHED. A request that asks about one group or committed partition more than 8 times gets INVALID_REQUEST",
		"Memory and replies are bounded",
	},
	{
		"regex",
		"A group's regular expressions are matched again at the first heartbeat after the topics change",
		"Kafka waits until 10 s have passed since it last did. The members see the same steps, sooner",
	},
	{
		"settling",
		"While a consumer or share group [waits for the assignor](groups.md), a member is told to send its next heartbeat sooner than the group's interval, and a group with nothing assigned waits only until members stop joining",
		"The members get their assignments in Kafka's order, without idling for 5 s",
	},
	{
		"share-batches",
		"A ShareFetch leaves out the batches in which it acquired no record, and may list adjacent records as one run",
		"Kafka sends the batches that lie between two acquired ones, and clients skip them. The same records are delivered",
	},
	{
		"share-repeat",
		"A share group's heartbeat from the epoch before gets the member's assignment again",
		"The answer that brought it was lost, and the member would otherwise never learn of it",
	},
	{
		"share-reset",
		"Altering a share group's offsets raises its epoch",
		"That fences a leader which still has the state from before, so its late write cannot undo the change",
	},
	{
		"offset-retention",
		"An offset committed to an empty classic group is kept for the full retention from that commit",
		"An operator's reset does not expire early",
	},
	{
		"marker-wait",
		"A transaction's request waits up to 500 ms for the markers of the one before, and only then gets CONCURRENT_TRANSACTIONS",
		"The markers take less time than a client backs off for",
	},
	{
		"overdue",
		"A transaction is aborted as soon as it is overdue",
		"Kafka aborts it at any moment of the next 10 s, so no producer can count on that time, and readers wait meanwhile",
	},
	{
		"stale-init",
		"InitProducerId with a stale epoch is fenced and leaves the open transaction alone",
		"A producer that has been replaced cannot abort its successor's work",
	},
	{
		"admin-timeout",
		"An admin request waits for the controller at least 10 s and at most 2 minutes, whatever its timeout",
		"Clients send 0 to mean that they need not wait for leaders, not that the request should fail",
	},
	{
		"cordon",
		"A fenced broker's `cordoned.log.dirs` can be set to `*` through another broker. The controller places partitions around a broker only if it has that dynamic value, and not for a static one or a list of all its directories",
		"A dead broker can be decommissioned. Only a broker knows its own directories",
	},
	{
		"log-move",
		"AlterReplicaLogDirs waits up to 5 s for its moves. Until a longer one ends, DescribeLogDirs lists a future replica with a size and lag of 0",
		"The reply tells whether a quick move worked. A move copies files, and has no offset to report",
	},
	{
		"live-listeners",
		"A listener that is [added or moved](security.md#changing-listeners-while-the-broker-runs) on a running broker is advertised at once, and one can be removed unless `advertised.listeners` names it",
		"Kafka stores a new port and ignores it, and tells clients of no new listener before its next start",
	},
	{
		"loggers",
		"A broker has [six loggers](configuration.md#log-levels), not one for each Java class",
		"Klamm has no such classes, and a level that had no effect would mislead",
	},
	{
		"token-owner",
		"The owner of a delegation token must be of the type `User`, and a token lets nobody in once it has expired",
		"Kafka logs in a token of `Group:admin` as `User:admin`, and takes the login of an expired token until it has removed it",
	},
	{
		"variables",
		"A placeholder that its [config provider](security.md#config-providers) cannot fill is refused, and so is any other `${NAME}` in `sasl.jaas.config`. A value from a directory loses its last line ends",
		"The placeholder must not become the value, nor an editor's line end a part of a password",
	},
	{
		"provided-values",
		"A value from a config provider is withheld like a password. In an altered setting, a placeholder stands only for a store or a password, and reaches only what a static allow-list covers. No link leads out of an allow-list",
		"Whoever may alter or describe a broker must not be able to read its files and variables",
	},
	{
		"kerberos",
		"[Kerberos](security.md#kerberos) takes only AES session keys and no anonymous ticket, and a node does not look up another's name in DNS",
		"DES and RC4 are broken, and whoever answers a look-up would choose the service that is trusted",
	},
	{
		"missing-jvm-trust-store",
		"A missing file in `-Djavax.net.ssl.trustStore` is an error where that store is needed",
		"Java falls back on its own list, and so trusts every public authority",
	},
	{
		"quota-address",
		"A quota on connections names an IP address, not a host",
		"Kafka looks the name up once on each broker, and then limits only its first address",
	},
	{
		"quota-debt",
		"The fetch that crosses a quota still gets its records, and the excess is worked off, not forgotten",
		"A batch larger than the whole allowance can be read",
	},
	{
		"odd-acl",
		"An ACL that holds a filter's value, such as the operation ANY, is refused with INVALID_REQUEST",
		"Kafka fails with an unknown error",
	},
	{
		"login",
		"A second ApiVersions before the SASL handshake is answered, and SCRAM takes a final nonce that only ends with the broker's",
		"Older clients, kcat among them, log in",
	},
	{
		"security-defaults",
		"With a JWKS URL, OAUTHBEARER takes only signed tokens. Unless set, nodes log in to each other with the listener's first mechanism if it has no GSSAPI",
		"A missing setting never leaves the broker more open than it seems",
	},
	{
		"start",
		"There is no format step, a dead broker is fenced early, and a restart with the same directory replaces its old session at once",
		"Start and failover are fast",
	},
	{
		"longest-log",
		"When every replica that could lead has crashed, the one with the longest log leads, not the last leader",
		"A leader that lost its power or its disk would otherwise have the others drop acknowledged records",
	},
	{
		"cut-off-leader",
		"A broker that cannot confirm with the controller or its in-sync followers that it has not been replaced answers NOT_LEADER_OR_FOLLOWER to ListOffsets (but for the earliest offset), OffsetForLeaderEpoch and a Fetch past its end, and NOT_COORDINATOR to OffsetFetch",
		"The consumer may have read from a new leader, and would reset its offset",
	},
	{
		"cautious-reassignment",
		"A reassignment drops its old replicas only once `min.insync.replicas` of the new set are in sync, and a cancellation that would leave fewer complete copies than that is refused",
		"Kafka may leave one replica as the only complete copy",
	},
	{
		"files",
		"Two [files](storage.md) of Klamm's own in each partition replace the `*-offset-checkpoint` files, and a producer snapshot holds each producer's last five batches, not one",
		"A partition's directory is complete by itself, and every retry is recognised after a restart",
	},
	{
		"reconciled-transactions",
		"A transaction that a log has open and its coordinator has lost track of is [ended](transactions.md#reconciling)",
		"In Kafka it hangs, and so do the partition's readers",
	},
	{
		"late-end",
		"An EndTxn before v5 that [may be left over](transactions.md#late-requests) from an earlier transaction is dropped if its connection has closed, and gets COORDINATOR_LOAD_IN_PROGRESS once if the producer was seen to move on from that connection",
		"In Kafka it ends the wrong transaction. A producer that keeps to one connection at a time gets Kafka's answers, also after a failover",
	},
	{
		"store-renewal",
		"A key store or trust store whose file changes is [taken up by itself](security.md#renewing-a-store), and an alter to the same path fails if the file is bad",
		"A renewal needs no command, and one that did not work does not report success",
	},
	{
		"weak-certificates",
		"Certificates that are signed with SHA-1, or whose authority has expired, are [refused](security.md#certificates-that-kafka-accepts-and-klamm-refuses). DSA, Ed448 and RSASSA-PSS keys are left out of a key store, with a warning",
		"SHA-1 can be forged, and an authority's end should count. Go's TLS lacks those keys",
	},
	{
		"stores-to-convert",
		"JCEKS, PKCS#12 with several keys or in a rare form, and PEM keys under encryption older than PBES2 [must be converted](security.md#stores-that-must-be-converted); the error gives the command",
		"The Go libraries for key stores do not read them, and Klamm has no cryptography of its own",
	},
	{
		"oauth-keys",
		"The first token of a new OAuth key waits for the provider and is accepted. An unreadable `file:` key set keeps its earlier keys",
		"Kafka refuses that token and fetches the keys afterwards. A file may be caught half written",
	},
	{
		"synced-acks",
		"An `acks=all` write, a commit or a transaction is acknowledged, and shown to consumers, only once every in-sync replica has synced it",
		"A power cut [loses nothing acknowledged](reliability.md); `klamm.sync.acks=false` gives Kafka's behaviour",
	},
	{
		"producer-expiry",
		"A producer expires by when it last wrote, not by the timestamps of its records",
		"The retry of a backfill is recognised",
	},
	{
		"letter-case",
		"On a disk that ignores case, a topic that differs from another only in case gets a [numbered directory](storage.md#names-that-differ-only-in-case)",
		"Both topics work on macOS and Windows",
	},
	{
		"disk",
		"A full disk is survived. Damage to synced data takes the partition offline and is not cut away",
		"Nothing is lost silently",
	},
	{
		"dynamic-quorum",
		"The quorum can always be [changed](cluster.md#changing-the-controllers), also with `controller.quorum.voters`, so `kraft.version` is 1 and voters have directory ids. Removing a voter is refused if the rest would have no running majority, and so is unregistering a stopped voter",
		"No cluster has to be converted first, and no command takes the controllers down",
	},
	{
		"kraft",
		"The requests between nodes for the metadata quorum, and its files, are not Kafka's",
		"A cluster is all Klamm",
	},
	{
		"unserved",
		"Two-phase commit and tiered storage are not served",
		"They are not built",
	},
	{
		"streams-reminders",
		"A member of a [streams group](streams-groups.md) that reports other tasks than it was given is told its assignment again, and the endpoints are sent again when a member that has one leaves",
		"In Kafka a lost response can leave tasks without an owner, and queries can go to an instance that has gone",
	},
	{
		"streams-assignor",
		"The sticky assignor spreads standbys over `streams.rack.aware.assignment.tags`, and uses warm-up tasks if `streams.num.warmup.replicas` is raised from 0. A topology that contradicts itself gets STREAMS_INVALID_TOPOLOGY",
		"Kafka 4.4 accepts both settings and assigns as if they were not set. It answers some such topologies with UNKNOWN_SERVER_ERROR",
	},
	{
		"share-state",
		"Brokers exchange share state through a request of Klamm's own, so Kafka's five APIs for that (83 to 87) are not served. A new [share group](share-groups.md)'s start offsets are saved at its first fetch",
		"No client calls those APIs. A failover before the group's first acknowledgement skips no record",
	},
}

// Unserved is the APIs that Kafka advertises and Klamm does not, each with the
// name of the difference that covers it.
var Unserved = map[kmsg.Key]string{
	kmsg.InitializeShareGroupState:  "share-state",
	kmsg.ReadShareGroupState:        "share-state",
	kmsg.WriteShareGroupState:       "share-state",
	kmsg.DeleteShareGroupState:      "share-state",
	kmsg.ReadShareGroupStateSummary: "share-state",
}

func isDifference(name string) bool {
	return slices.ContainsFunc(Differences, func(d Difference) bool { return d.Name == name })
}
