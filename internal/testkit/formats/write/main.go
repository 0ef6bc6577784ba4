// Write fills a data directory with every kind of state, and archives it twice:
// as a kill would leave it, and after a clean stop.
//
//	go run ./internal/testkit/formats/write ARCHIVE.tar.zst
//
// With -backup, it archives a backup of such a broker instead.
//
// What it writes must look the same to a test in any year. So producers stamp
// their records with a time far ahead, by which they never expire, and the
// open transaction has a timeout so short that every later start aborts it.
package main

import (
	"archive/tar"
	"bytes"
	"context"
	"flag"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
)

var settings = map[string]string{
	"cluster.id":                                   "S2xhbW0ncy1mb3JtYXRzIQ",
	"authorizer.class.name":                        "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":                                  "User:ANONYMOUS",
	"offsets.topic.num.partitions":                 "3",
	"transaction.state.log.num.partitions":         "2",
	"share.coordinator.state.topic.num.partitions": "2",
	"log.message.timestamp.after.max.ms":           "9223372036854775807",
	"log.cleaner.backoff.ms":                       "50",
	"group.consumer.assignment.interval.ms":        "0",
	"group.share.assignment.interval.ms":           "0",
}

// scribe is one run of the broker, and its clients.
type scribe struct {
	ctx     context.Context
	broker  *broker.Broker
	clients []*kgo.Client
	client  *kgo.Client
	admin   *kadm.Client
}

func main() {
	log.SetFlags(0)
	ofBackup := flag.Bool("backup", false, "archive a backup, and not a data directory")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: write [-backup] ARCHIVE.tar.zst")
	}
	if _, err := os.Stat(flag.Arg(0)); err == nil {
		log.Fatalf("%s exists, and an archive is never written again", flag.Arg(0))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	dir := must(os.MkdirTemp("", "klamm-format-"))
	defer os.RemoveAll(dir)

	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if *ofBackup {
		writeBackup(ctx, dir, archive)
	} else {
		writeDataDirs(ctx, dir, archive)
	}
	check(archive.Close())
	compressor := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1)))
	check(os.WriteFile(flag.Arg(0), compressor.EncodeAll(files.Bytes(), nil), 0o644))
}

func writeDataDirs(ctx context.Context, dir string, archive *tar.Writer) {
	s := start(ctx, dir)
	s.writeMetadata("early")
	s.lowerFeature("share.version")
	s.writeFirstRecords()
	s.forceSnapshot()
	s.stop()

	s = start(ctx, dir)
	s.writeMetadata("late")
	s.writeLaterRecords()
	s.writeClassicGroup()
	s.writeConsumerGroup()
	s.writeShareGroup()
	s.writeStreamsGroup()
	timesOut := s.writeTransactions()
	s.lowerFeature("transaction.version")

	add(archive, "killed", dir)
	check(s.broker.Close())
	if time.Now().After(timesOut) {
		panic("the open transaction timed out before the stop; try again on a quieter machine")
	}
	s.stop()
	add(archive, "stopped", dir)
}

func start(ctx context.Context, dir string) *scribe {
	s := &scribe{ctx: ctx, broker: must(broker.Start(ctx, broker.Config{DataDir: dir, Listen: "127.0.0.1:0", Settings: settings}))}
	s.client = s.newClient()
	s.admin = kadm.NewClient(s.client)
	return s
}

func (s *scribe) newClient(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(s.broker.Addrs()...), kgo.ClientID("scribe"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...))
	s.clients = append(s.clients, client)
	return client
}

func (s *scribe) stop() {
	check(s.broker.Close())
	for _, client := range s.clients {
		client.Close()
	}
}

// await polls, within the script's deadline.
func (s *scribe) await(done func() bool) {
	for !done() {
		check(s.ctx.Err())
		time.Sleep(20 * time.Millisecond)
	}
}

// add keeps modification times to the nanosecond, since checkpoints recognize unchanged segments by them.
func add(archive *tar.Writer, name, dir string) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := must(os.ReadFile(filepath.Join(dir, file)))
		check(archive.WriteHeader(&tar.Header{
			Name: path.Join(name, file), Size: int64(len(content)), Mode: 0o600, ModTime: must(entry.Info()).ModTime(), Format: tar.FormatPAX,
		}))
		_, err = archive.Write(content)
		return err
	}))
}

// check panics, since the stack says which step failed.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func checkCode(code int16) { check(kerr.ErrorForCode(code)) }
