package config

// extraKeys are the broker keys outside Kafka's main list: those that its
// plug-ins read, and Klamm's own. They are described only once they are set.
var extraKeys = []key{
	{name: "super.users", kind: stringKind, traits: hidden | untyped, doc: "Users whom ACLs do not bind, each as User:NAME, with semicolons between."},
	{name: "allow.everyone.if.no.acl.found", kind: boolKind, standard: "false", traits: hidden | untyped, doc: "Whether a resource with no ACL is open to all."},
	{name: "java.security.auth.login.config", kind: stringKind, traits: nullable | hidden, doc: "A JAAS file with a KafkaServer section, for listeners that have no sasl.jaas.config."},
	{name: "cluster.id", kind: stringKind, traits: nullable | hidden, doc: "The id of the cluster. Unset, a new cluster makes one up."},
	{name: "klamm.topics", kind: stringKind, traits: hidden, doc: "Topics to create at start unless they exist, each as NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]], with spaces between."},
	{name: "klamm.sync.acks", kind: boolKind, standard: "true", traits: hidden, doc: "Whether acks=all writes, offset commits, transactions and share acknowledgements are on disk before they are acknowledged. With false they are only in the page cache, as in Kafka."},
	{name: "klamm.max.group.member.bytes", kind: longKind, standard: "536870912", valid: "1..", traits: hidden, doc: "Memory that the members of all of one broker's groups hold before it refuses them more."},
	{name: "klamm.max.groups", kind: intKind, standard: "200000", valid: "1..", traits: hidden, doc: "Groups that one broker coordinates before it refuses to create more."},
	{name: "klamm.scram.users", kind: passwordKind, traits: nullable | hidden, doc: "SCRAM users to create at start unless they exist, each as NAME=\"PASSWORD\", with spaces between."},
	{name: "klamm.http.hosts", kind: listKind, traits: hidden, doc: "More names that the HTTP port may be called by, each exact, *.SUFFIX or *."},
	{name: "klamm.http.listener", kind: stringKind, traits: hidden, doc: "The listener whose TLS and SASL the HTTP port demands too. Unset, it is the client listener that demands most."},
	{name: "klamm.image", kind: boolKind, standard: "false", traits: hidden, doc: "Set by the container image: listen on every interface, and keep the data on the image's volume."},
	{name: "klamm.max.topics", kind: intKind, standard: "100000", valid: "0..", traits: hidden | clusterWide, doc: "How many topics the cluster may hold. The coordinators' topics are created regardless."},
	{name: "klamm.max.partitions", kind: intKind, standard: "200000", valid: "0..", traits: hidden | clusterWide, doc: "How many partitions the cluster may hold. The coordinators' topics are created regardless."},
	{name: "leader.replication.throttled.rate", kind: longKind, standard: maxLong, valid: "0..", traits: hidden | clusterWide, doc: "Bytes per second that throttled leaders send to followers."},
	{name: "follower.replication.throttled.rate", kind: longKind, standard: maxLong, valid: "0..", traits: hidden | clusterWide, doc: "Bytes per second that throttled followers copy."},
	{name: "replica.alter.log.dirs.io.max.bytes.per.second", kind: longKind, standard: maxLong, valid: "0..", traits: hidden | clusterWide | inert, doc: forInternals},
}

// clientMetricsKeys are the keys of a subscription to clients' metrics.
var clientMetricsKeys = []key{
	{name: "interval.ms", kind: intKind, standard: "300000", valid: "100..3600000", traits: inert, doc: forJavaMetrics},
	{name: "match", kind: listKind, traits: inert, doc: forJavaMetrics},
	{name: "metrics", kind: listKind, traits: inert, doc: forJavaMetrics},
}
