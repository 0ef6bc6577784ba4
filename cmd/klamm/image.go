package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klamm/klamm/broker"
)

// readyFile is where the image's health check learns that the broker serves, and on which address.
const readyFile = "/tmp/klamm.ready"

// announceInImage gives the signs of readiness that containers are watched for.
// Outside the image it does nothing. It returns what takes the signs back.
func announceInImage(out io.Writer, config broker.Config, running *broker.Broker) (retract func()) {
	settings, _, _ := broker.Explain(config) // the broker has started with them
	values := map[string]string{}
	for _, setting := range settings {
		values[setting.Name] = setting.Value
	}
	if values["klamm.image"] != "true" {
		return func() {}
	}
	if err := os.WriteFile(readyFile, []byte(strings.Join(running.Addrs(), "\n")+"\n"), 0o644); err != nil {
		fmt.Fprintf(out, "The health check will fail: %v\n", err)
	}
	// Testcontainers' modules wait for one or another of Kafka's log lines.
	fmt.Fprintf(out, "For those who wait for Kafka's words: Transitioning from RECOVERY to RUNNING; [KafkaServer id=%s] started; Kafka Server started\n", values["node.id"])
	return func() { _ = os.Remove(readyFile) } // the next start removes it too
}
