package quorum

import (
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/rs/zerolog"
)

// raftLogger sends Raft's log to ours, all of it as debugging detail: its
// warnings and errors mark every ordinary election and restart. What an operator
// needs is logged where its cause is known.
type raftLogger struct {
	hclog.Logger
	to zerolog.Logger
}

func newRaftLogger(to zerolog.Logger) hclog.Logger { return raftLogger{hclog.NewNullLogger(), to} }

func (l raftLogger) Info(message string, pairs ...any)  { l.log(message, pairs) }
func (l raftLogger) Warn(message string, pairs ...any)  { l.log(message, pairs) }
func (l raftLogger) Error(message string, pairs ...any) { l.log(message, pairs) }

func (l raftLogger) log(message string, pairs []any) {
	event := l.to.Debug()
	if !event.Enabled() {
		return
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		event = event.Str(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	event.Msg("raft: " + message)
}
