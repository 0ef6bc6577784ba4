package setting

// These are the broker keys outside Kafka's main list: those that its
// plug-ins read, and Klamm's own. They are described only once they are set.
var (
	SuperUsers                       = extra.text(Row{Name: "super.users", Traits: Hidden | Untyped, Doc: "Users whom ACLs do not bind, each as User:NAME, with semicolons between."})
	AllowEveryoneIfNoACLFound        = extra.boolean(Row{Name: "allow.everyone.if.no.acl.found", Default: "false", Traits: Hidden | Untyped, Doc: "Whether a resource with no ACL is open to all."})
	JavaSecurityAuthLoginConfig      = extra.text(Row{Name: "java.security.auth.login.config", Traits: Nullable | Hidden, Doc: "A JAAS file with a KafkaServer section, for listeners that have no sasl.jaas.config."})
	JavaSecurityKrb5Conf             = extra.text(Row{Name: "java.security.krb5.conf", Traits: Nullable | Hidden, Doc: "The file that names Kerberos's realms and their KDCs. Unset, it is /etc/krb5.conf."})
	ClusterID                        = extra.text(Row{Name: "cluster.id", Traits: Nullable | Hidden, Doc: "The id of the cluster. Unset, a new cluster makes one up."})
	KlammTopics                      = extra.text(Row{Name: "klamm.topics", Traits: Hidden, Doc: "Topics to create at start unless they exist, each as NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]], with spaces between."})
	KlammSyncAcks                    = extra.boolean(Row{Name: "klamm.sync.acks", Default: "true", Traits: Hidden, Doc: "Whether acks=all writes, offset commits, transactions and share acknowledgements are on disk before they are acknowledged. With false they are only in the page cache, as in Kafka."})
	KlammMaxGroupMemberBytes         = extra.long(Row{Name: "klamm.max.group.member.bytes", Default: "536870912", Valid: "1..", Traits: Hidden, Doc: "Memory that the members of all of one broker's groups hold before it refuses them more. Unset, it is a third of the broker's memory limit, and at most 512 MiB."})
	KlammMaxGroups                   = extra.integer(Row{Name: "klamm.max.groups", Default: "200000", Valid: "1..", Traits: Hidden, Doc: "Groups that one broker coordinates before it refuses to create more."})
	KlammSCRAMUsers                  = extra.text(Row{Name: "klamm.scram.users", Kind: Password, Traits: Nullable | Hidden, Doc: "SCRAM users to create at start unless they exist, each as NAME=\"PASSWORD\", with spaces between."})
	KlammHTTPHosts                   = extra.list(Row{Name: "klamm.http.hosts", Traits: Hidden, Doc: "More names that the HTTP port may be called by, each exact, *.SUFFIX or *."})
	KlammHTTPListener                = extra.text(Row{Name: "klamm.http.listener", Traits: Hidden, Doc: "The listener whose TLS and SASL the HTTP port demands too. Unset, it is the client listener that demands most."})
	KlammRegistry                    = extra.text(Row{Name: "klamm.registry", Traits: Hidden, Doc: "The HOST:PORT of a port of its own for the schema registry, or off. Unset, only the image opens one, on 8081."})
	KlammRegistryGroup               = extra.text(Row{Name: "klamm.registry.group", Default: "schema-registry", Traits: Hidden, Doc: "The group of another schema registry that writes to _schemas. While it has members, Klamm's registry refuses changes."})
	KlammImage                       = extra.boolean(Row{Name: "klamm.image", Default: "false", Traits: Hidden, Doc: "Set by the container image: listen on every interface, and keep the data on the image's volume."})
	KlammMaxTopics                   = extra.integer(Row{Name: "klamm.max.topics", Default: "100000", Valid: "0..", Traits: Hidden | ClusterWide, Doc: "How many topics the cluster may hold. The coordinators' topics are created regardless."})
	KlammMaxPartitions               = extra.integer(Row{Name: "klamm.max.partitions", Default: "200000", Valid: "0..", Traits: Hidden | ClusterWide, Doc: "How many partitions the cluster may hold. The coordinators' topics are created regardless."})
	KlammDiskTimeoutMs               = extra.millis(Row{Name: "klamm.disk.timeout.ms", Default: "5000", Valid: "100..", Traits: Hidden, Doc: "How long a disk may leave a small write unanswered before it counts as hung, and its broker hands its partitions to others."})
	KlammLogCheckBytesPerSecond      = extra.long(Row{Name: "klamm.log.check.bytes.per.second", Default: "2097152", Valid: "0..", Traits: Hidden, Doc: "How fast a broker reads its logs in the background to look for damage. 0 turns that off."})
	KlammLogCheckIntervalMs          = extra.millis(Row{Name: "klamm.log.check.interval.ms", Default: "3600000", Valid: "1..", Traits: Hidden, Doc: "The pause before each pass of that check, the first one too."})
	LeaderReplicationThrottledRate   = extra.long(Row{Name: "leader.replication.throttled.rate", Default: MaxLong, Valid: "0..", Traits: Hidden | ClusterWide, Doc: "Bytes per second that throttled leaders send to followers."})
	FollowerReplicationThrottledRate = extra.long(Row{Name: "follower.replication.throttled.rate", Default: MaxLong, Valid: "0..", Traits: Hidden | ClusterWide, Doc: "Bytes per second that throttled followers copy."})
	_                                = extra.add(Row{Name: "replica.alter.log.dirs.io.max.bytes.per.second", Kind: Long, Default: MaxLong, Valid: "0..", Traits: Hidden | ClusterWide | Inert, Doc: forInternals})
)

// clientMetricsRows are the keys of a subscription to clients' metrics.
var clientMetricsRows = []*Row{
	{Name: "interval.ms", Kind: Int, Default: "300000", Valid: "100..3600000", Traits: Inert, Doc: forJavaMetrics},
	{Name: "match", Kind: List, Traits: Inert, Doc: forJavaMetrics},
	{Name: "metrics", Kind: List, Traits: Inert, Doc: forJavaMetrics},
}
