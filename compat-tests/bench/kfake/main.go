// Command kfake runs franz-go's fake broker with its disk on, as a peer to measure against.
package main

import (
	"flag"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	port := flag.Int("port", 0, "the loopback port to listen on")
	dir := flag.String("dir", "", "the data directory")
	sync := flag.Bool("sync", false, "sync every write")
	flag.Parse()

	options := []kfake.Opt{kfake.Ports(*port), kfake.DataDir(*dir)}
	if *sync {
		options = append(options, kfake.SyncWrites())
	}
	if _, err := kfake.NewCluster(options...); err != nil {
		log.Fatal(err)
	}
	select {}
}
