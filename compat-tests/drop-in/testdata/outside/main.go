// Outside is a program of another module that embeds the broker.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/klamm/klamm/broker"
)

func main() {
	running, err := broker.Start(context.Background(), broker.Config{Ephemeral: true, Listen: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("serving on", running.Addrs()[0])
	if err := running.Close(); err != nil {
		log.Fatal(err)
	}
}
