package tools

const fiveRecords = "a:1\nb:2\nc:3\nd:4\ne:5\n"

// filled creates a topic of one partition on broker 1, with five records.
func filled(topic string, then ...step) []step {
	return append([]step{
		{command: "topics $B --create --replica-assignment 1 --topic " + topic, want: "Created topic"},
		{command: "console-producer $B --sync --reader-property parse.key=true --reader-property key.separator=: --topic " + topic, stdin: fiveRecords},
	}, then...)
}

var scripts = []struct {
	name  string
	steps []step
}{
	{"topics", []step{
		{command: "topics $B --create --topic orders --replica-assignment 1:2,2:1 --config retention.ms=60000", want: "Created topic orders"},
		{command: "topics $B --list", want: "orders", awaits: true},
		{command: "topics $B --create --topic orders", want: "already exists", status: 1, masked: `(?i)topic 'orders' already exists\.?`},
		{command: "topics $B --create --topic orders --if-not-exists"},
		{command: "topics $B --create --topic wide --replication-factor 3", want: "(?i)replication factor", status: 1, masked: `command ?: .*`},
		{command: "topics $B --alter --topic orders --partitions 3 --replica-assignment 1:2,2:1,1:2"},
		{command: "topics $B --describe --topic orders", want: "PartitionCount: 3", awaits: true},
		{command: "topics $B --describe --under-replicated-partitions --topic orders", want: "^$", awaits: true},
		{command: "topics $B --delete --topic orders"},
		{command: "topics $B --list --topic orders", want: `^\s*$`, awaits: true},
	}},
	{"configs", filled("settings",
		step{command: "configs $B --alter --topic settings --add-config retention.ms=7200000,cleanup.policy=[compact,delete]", want: "Completed"},
		step{command: "configs $B --describe --topic settings", want: "retention.ms=7200000", awaits: true},
		step{command: "configs $B --describe --topic settings --all", want: "retention.ms=7200000", awaits: true, differs: &difference{
			name:  "default-replicas",
			kafka: "min.insync.replicas=1 sensitive=false synonyms={DYNAMIC_DEFAULT_BROKER_CONFIG:min.insync.replicas=1, DEFAULT_CONFIG:min.insync.replicas=1}",
			klamm: "min.insync.replicas=1 sensitive=false synonyms={DEFAULT_CONFIG:min.insync.replicas=1}",
		}},
		step{command: "configs $B --alter --topic settings --add-config retention.ms=soon", want: "InvalidConfigurationException", status: 1},
		step{command: "configs $B --alter --topic settings --delete-config cleanup.policy,retention.ms", want: "Completed"},
		step{command: "configs $B --alter --broker-defaults --add-config log.retention.ms=86400000", want: "Completed"},
		// Klamm's default is 1 or 2, by a partition's replicas. A tool that wrote back a 1 shown here would weaken every topic.
		step{command: "configs $B --describe --broker-defaults", want: "log.retention.ms=86400000", awaits: true, differs: &difference{
			name:  "default-replicas",
			kafka: "min.insync.replicas=1 sensitive=false synonyms={DYNAMIC_DEFAULT_BROKER_CONFIG:min.insync.replicas=1}",
		}},
		step{command: "configs $B --alter --broker 2 --add-config message.max.bytes=2000000", want: "Completed"},
		step{command: "configs $B --describe --broker 2", want: "message.max.bytes=2000000", awaits: true},
		step{command: "configs $B --alter --group tuned --add-config consumer.session.timeout.ms=50000", want: "Completed"},
		step{command: "configs $B --describe --entity-type groups", want: "consumer.session.timeout.ms=50000", awaits: true},
		step{command: "configs $B --alter --user bob --add-config producer_byte_rate=1024,consumer_byte_rate=2048,request_percentage=50,controller_mutation_rate=5", want: "Completed"},
		step{command: "configs $B --describe --user bob", want: "request_percentage=50", awaits: true},
		step{command: "configs $B --alter --ip 192.0.2.7 --add-config connection_creation_rate=20", want: "Completed"},
		step{command: "configs $B --describe --ip 192.0.2.7", want: "connection_creation_rate=20", awaits: true},
		step{command: "configs $B --alter --broker-logger 1 --add-config root=WARN", want: "Completed"},
		step{command: "configs $B --alter --user alice --client app --add-config producer_byte_rate=1024", want: "Completed"},
		step{command: "configs $B --describe --user alice --client app", want: "producer_byte_rate=1024", awaits: true},
		step{command: "configs $B --alter --user bob --add-config SCRAM-SHA-256=[iterations=8192,password=secret]", want: "Completed"},
		step{command: "configs $B --describe --user bob", want: "iterations=8192", awaits: true},
	)},
	{"console clients and consumer-groups", filled("read",
		step{command: "console-consumer $B --topic read --group readers --from-beginning --max-messages 3 --formatter-property print.key=true --formatter-property print.offset=true", want: "Offset:2\tc\t3"},
		step{command: "consumer-groups $B --list --state", want: `readers\s+Empty`, awaits: true},
		step{command: "consumer-groups $B --describe --group readers", want: `read\s+0\s+3\s+5\s+2`, awaits: true},
		step{command: "consumer-groups $B --describe --group readers --state", want: "Empty", masked: `\S+\s+\(\d\)`},
		step{command: "consumer-groups $B --reset-offsets --group readers --topic read --to-earliest --dry-run", want: `read\s+0\s+0`},
		step{command: "consumer-groups $B --reset-offsets --group readers --topic read --shift-by 1 --execute", want: `read\s+0\s+4`},
		step{command: "console-consumer $B --topic read --group readers --max-messages 1", want: `(?m)^5$`},
		step{command: "consumer-groups $B --reset-offsets --group readers --all-topics --to-datetime 2020-01-01T00:00:00.000 --execute", want: `read\s+0\s+0`},
		step{command: "consumer-groups $B --delete-offsets --group readers --topic read", want: "Successful"},
		step{command: "consumer-groups $B --delete --group readers", want: "was successful"},
	)},
	{"get-offsets, delete-records and log-dirs", filled("trimmed",
		step{command: "get-offsets $B --topic trimmed", want: "trimmed:0:5", awaits: true},
		step{command: "delete-records $B --offset-json-file $FILE", file: `{"version":1,"partitions":[{"topic":"trimmed","partition":0,"offset":2}]}`, want: "low_watermark: 2"},
		step{command: "delete-records $B --offset-json-file $FILE", file: `{"version":1,"partitions":[{"topic":"trimmed","partition":0,"offset":9}]}`, want: "OffsetOutOfRange"},
		step{command: "get-offsets $B --topic trimmed --time earliest", want: "trimmed:0:2"},
		step{command: "log-dirs $B --describe --topic-list trimmed --broker-list 1", want: `"partition":"trimmed-0","size":350`},
	)},
	{"acls", []step{
		{command: "acls $B --add --allow-principal User:alice --producer --topic paid", want: "Adding ACLs"},
		{command: "acls $B --add --allow-principal User:bob --allow-host 10.0.0.0/8 --consumer --topic pa --group pa --resource-pattern-type prefixed", want: "Adding ACLs"},
		{command: "acls $B --add --deny-principal User:* --operation Alter --cluster", want: "Adding ACLs"},
		{command: "acls $B --list", want: "DENY", awaits: true},
		{command: "acls $B --list --topic paid --resource-pattern-type match", want: "(?s)alice.*bob|bob.*alice", awaits: true},
		{command: "acls $B --remove --force --deny-principal User:* --operation Alter --cluster"},
		{command: "acls $B --list --cluster", want: `^\s*$`, awaits: true},
	}},
	{"reassign-partitions and leader-election", filled("moved",
		step{command: "reassign-partitions $B --generate --broker-list 2 --topics-to-move-json-file $FILE", file: `{"version":1,"topics":[{"topic":"moved"}]}`, want: `"replicas":\[2\]`, masked: `"log_dirs":\[.*?\]`},
		step{command: "reassign-partitions $B --execute --throttle 1000000 --reassignment-json-file $FILE", file: moveToBoth, want: "Successfully started"},
		step{command: "reassign-partitions $B --list", want: "No partition reassignments", awaits: true},
		step{command: "topics $B --describe --topic moved", want: `Leader: 1\s+Replicas: 2,1\s+Isr: 1,2`, awaits: true, masked: `Configs: .*`},
		step{command: "reassign-partitions $B --verify --reassignment-json-file $FILE", file: moveToBoth, want: "(?s)is completed.*Clearing", masked: `brokers \S+`},
		step{command: "leader-election $B --election-type preferred --topic moved --partition 0", want: "Successfully completed"},
		step{command: "leader-election $B --election-type unclean --topic moved --partition 0", want: "Valid replica already elected"},
		step{command: "topics $B --describe --topic moved", want: `Leader: 2`, awaits: true, masked: `Configs: .*`},
		step{command: "console-consumer $B --topic moved --partition 0 --offset earliest --max-messages 5", want: "1\n2\n3\n4\n5\n"},
	)},
	{"cluster, metadata-quorum, features and broker-api-versions", []step{
		{command: "cluster cluster-id $B", want: `Cluster ID: \S{22}`, masked: `\S{22}`},
		{command: "cluster list-endpoints $B --include-fenced-brokers", want: "(?s)unfenced.*unfenced"},
		{command: "cluster list-endpoints $C", want: "(?s)controller.*controller"},
		{command: "cluster unregister $B --id 9", want: "BrokerIdNotRegistered", status: 1},
		{command: "metadata-quorum $B describe --status", want: `CurrentVoters:.*"id": 2`, masked: `(?m):\s+[\w-]+$|("directoryId": [^,]+, )?"endpoints"`},
		{command: "metadata-quorum $C describe --replication", want: "(?s)Leader.*Follower", masked: `[\w-]{22}|-?\d+`},
		// Klamm always has a dynamic quorum, and runs at one level of the other two.
		{command: "features $B describe", want: `transaction.version.*FinalizedVersionLevel: 2`, masked: `Feature: (kraft|metadata|eligible).*|Epoch: \d+`},
		{command: "features $B downgrade --feature transaction.version=1 --dry-run", want: "can be downgraded to 1"},
		// Klamm serves older versions too, and not every API.
		{command: "broker-api-versions $B", want: `Produce\(0\): 0 to 13 \[usable: 13\]`, masked: `\w+\(\d+\): .*`},
	}},
	{"perf tests", []step{
		{command: "topics $B --create --topic perf --replica-assignment 1:2,2:1", want: "Created topic"},
		{command: "producer-perf-test $B --topic perf --num-records 2000 --record-size 100 --throughput -1 --reporting-interval 600000", want: "2000 records sent", masked: `\d+(\.\d+)? (records/|MB|ms)`},
		{command: "consumer-perf-test $B --topic perf --num-records 2000 --timeout 60000", want: `, 2000, `, masked: `(?m)^\d.*`},
	}},
}

const moveToBoth = `{"version":1,"partitions":[{"topic":"moved","partition":0,"replicas":[2,1]}]}`
