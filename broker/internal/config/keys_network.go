package config

// networkKeys are the keys for listeners, connections and the size of requests.
var networkKeys = []key{
	{name: "advertised.listeners", kind: listKind, traits: nullable, doc: "The addresses that clients are told to use. Unset, each connection is told one that it can reach."},
	{name: "client.quota.callback.class", kind: classKind, traits: nullable | refused, doc: "A Java class that works out quotas."},
	{name: "connections.max.idle.ms", kind: longKind, standard: "600000", doc: "How long a connection may stay idle."},
	{name: "fetch.max.bytes", kind: intKind, standard: "57671680", valid: "1024..", doc: "The most records, in bytes, in one Fetch reply."},
	{name: "listener.security.protocol.map", kind: stringKind, standard: "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT", traits: perBroker, doc: "The protocol of each listener, as NAME:PROTOCOL."},
	{name: "listeners", kind: listKind, standard: "PLAINTEXT://localhost:9092", traits: perBroker, doc: "The addresses to listen on, each as NAME://HOST:PORT."},
	{name: "max.connection.creation.rate", kind: intKind, standard: maxInt, valid: "0..", traits: clusterWide, doc: "New connections accepted per second."},
	{name: "max.connections", kind: intKind, standard: maxInt, valid: "0..", traits: clusterWide, doc: "Connections that the broker holds at once."},
	{name: "max.connections.per.ip", kind: intKind, standard: maxInt, valid: "0..", traits: clusterWide, doc: "Connections that one address may hold."},
	{name: "max.connections.per.ip.overrides", kind: stringKind, traits: clusterWide, doc: "Exceptions to max.connections.per.ip, each as HOST:COUNT."},
	{name: "max.incremental.fetch.session.cache.slots", kind: intKind, standard: "1000", valid: "0..", doc: "Fetch sessions that the broker remembers."},
	{name: "max.request.partition.size.limit", kind: intKind, standard: "2000", valid: "1..", doc: "Partitions in one page of DescribeTopicPartitions."},
	{name: "queued.max.request.bytes", kind: longKind, standard: "-1", doc: "Memory that requests in progress may hold together."},
	{name: "quota.window.num", kind: intKind, standard: "11", valid: "1..", doc: "Samples over which a client's rate is measured."},
	{name: "quota.window.size.seconds", kind: intKind, standard: "1", valid: "1..", doc: "The length of one sample of a client's rate."},
	{name: "socket.connection.setup.timeout.ms", kind: longKind, standard: "10000", doc: "How long connecting to another node may take."},
	{name: "socket.receive.buffer.bytes", kind: intKind, standard: "102400", doc: "The receive buffer of a client's socket. Unset, the system tunes it."},
	{name: "socket.request.max.bytes", kind: intKind, standard: "104857600", valid: "1..", doc: "The size of the largest request."},
	{name: "socket.send.buffer.bytes", kind: intKind, standard: "102400", doc: "The send buffer of a client's socket. Unset, the system tunes it."},
}
