package quorum

import (
	"log"
	"strings"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3"
)

// newRaftLogger sends Raft's log to ours, all of it as debugging detail: its
// warnings mark every ordinary election and restart. What an operator needs is
// logged where its cause is known.
func newRaftLogger(to zerolog.Logger) raft.Logger {
	return &raft.DefaultLogger{Logger: log.New(debugWriter{to}, "raft: ", 0)}
}

type debugWriter struct{ to zerolog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.to.Debug().Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}
