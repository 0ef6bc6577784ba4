package broker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
)

func ExampleStart() {
	ctx := context.Background()
	running, err := broker.Start(ctx, broker.Config{
		Ephemeral: true,
		Listen:    "127.0.0.1:0",
		Topics:    []broker.Topic{{Name: "greetings"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer running.Close()

	client, err := kgo.NewClient(kgo.SeedBrokers(running.Addrs()...), kgo.ConsumeTopics("greetings"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	client.Produce(ctx, &kgo.Record{Topic: "greetings", Value: []byte("hello")}, nil)
	for _, record := range client.PollFetches(ctx).Records() {
		fmt.Println(record.Offset, string(record.Value))
	}
	// Output: 0 hello
}

func ExampleStart_cluster() {
	running, err := broker.Start(context.Background(), broker.Config{
		Ephemeral: true,
		Listen:    "127.0.0.1:0",
		Brokers:   3,
		Settings:  map[string]string{"default.replication.factor": "3", "min.insync.replicas": "2"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer running.Close()
	fmt.Println(len(running.Addrs()), "brokers")
	// Output: 3 brokers
}
