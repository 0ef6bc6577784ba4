package setting

// These are the keys for listeners, connections and the size of requests.
var (
	AdvertisedListeners                  = network.list(Row{Name: "advertised.listeners", Traits: Nullable, Doc: "The addresses that clients are told to use. Unset, each connection is told one that it can reach."})
	_                                    = network.add(Row{Name: "client.quota.callback.class", Kind: Class, Traits: Nullable | Refused, Doc: "A Java class that works out quotas."})
	ConnectionsMaxIdleMs                 = network.millis(Row{Name: "connections.max.idle.ms", Kind: Long, Default: "600000", Doc: "How long a connection may stay idle."})
	FetchMaxBytes                        = network.integer(Row{Name: "fetch.max.bytes", Default: "57671680", Valid: "1024..", Doc: "The most records, in bytes, in one Fetch reply."})
	ListenerSecurityProtocolMap          = network.list(Row{Name: "listener.security.protocol.map", Kind: String, Default: "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT", Traits: PerBroker, Doc: "The protocol of each listener, as NAME:PROTOCOL."})
	Listeners                            = network.list(Row{Name: "listeners", Default: "PLAINTEXT://localhost:9092", Traits: PerBroker, Doc: "The addresses to listen on, each as NAME://HOST:PORT."})
	MaxConnectionCreationRate            = network.integer(Row{Name: "max.connection.creation.rate", Default: MaxInt, Valid: "0..", Traits: ClusterWide, Doc: "New connections accepted per second."})
	MaxConnections                       = network.integer(Row{Name: "max.connections", Default: MaxInt, Valid: "0..", Traits: ClusterWide, Doc: "Connections that the broker holds at once."})
	MaxConnectionsPerIP                  = network.integer(Row{Name: "max.connections.per.ip", Default: MaxInt, Valid: "0..", Traits: ClusterWide, Doc: "Connections that one address may hold."})
	MaxConnectionsPerIPOverrides         = network.text(Row{Name: "max.connections.per.ip.overrides", Traits: ClusterWide, Doc: "Exceptions to max.connections.per.ip, each as HOST:COUNT."})
	MaxIncrementalFetchSessionCacheSlots = network.integer(Row{Name: "max.incremental.fetch.session.cache.slots", Default: "1000", Valid: "0..", Doc: "Fetch sessions that the broker remembers."})
	MaxRequestPartitionSizeLimit         = network.integer(Row{Name: "max.request.partition.size.limit", Default: "2000", Valid: "1..", Doc: "Partitions in one page of DescribeTopicPartitions."})
	QueuedMaxRequestBytes                = network.long(Row{Name: "queued.max.request.bytes", Default: "-1", Doc: "Memory that requests and replies in progress may hold together. Unset, it is a quarter of the memory limit, up to 512 MiB."})
	QuotaWindowNum                       = network.integer(Row{Name: "quota.window.num", Default: "11", Valid: "1..", Doc: "Samples over which a client's rate is measured."})
	QuotaWindowSizeSeconds               = network.integer(Row{Name: "quota.window.size.seconds", Default: "1", Valid: "1..", Doc: "The length of one sample of a client's rate."})
	SocketConnectionSetupTimeoutMs       = network.millis(Row{Name: "socket.connection.setup.timeout.ms", Kind: Long, Default: "10000", Doc: "How long connecting to another node may take."})
	SocketReceiveBufferBytes             = network.integer(Row{Name: "socket.receive.buffer.bytes", Default: "102400", Doc: "The receive buffer of a client's socket. Unset, the system tunes it."})
	SocketRequestMaxBytes                = network.integer(Row{Name: "socket.request.max.bytes", Default: "104857600", Valid: "1..", Doc: "The size of the largest request."})
	SocketSendBufferBytes                = network.integer(Row{Name: "socket.send.buffer.bytes", Default: "102400", Doc: "The send buffer of a client's socket. Unset, the system tunes it."})
)
