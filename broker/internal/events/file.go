package events

import (
	"encoding/json"
	"time"
)

// maxClockLead bounds how far ahead another node's clock may be. An event from
// further in the future would never be pushed out of its ring.
const maxClockLead = 24 * time.Hour

// adopt keeps the events of another node, or of an earlier run.
func (r *Recorder) adopt(events []Event) {
	horizon := time.Now().Add(maxClockLead)
	for _, event := range events {
		if event.Time.Before(horizon) && sizeOf(event) <= maxEventBytes {
			r.mutex.Lock()
			r.keep(event)
			r.mutex.Unlock()
		}
	}
}

// maxEventBytes is more than any event of ours takes as JSON, and fits in any ring.
const maxEventBytes = 64 << 10

func (r *Recorder) readFile() {
	var events []Event
	content, err := r.options.Load()
	if err == nil && len(content) > 0 {
		err = json.Unmarshal(content, &events)
	}
	if err != nil {
		r.options.Logger.Warn().Err(err).Msg("cannot read the events of earlier runs, and will replace their file")
		return
	}
	r.adopt(events)
}

// writeFile saves the events if there are new ones.
func (r *Recorder) writeFile() {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mutex.Lock()
	due := r.unsaved || r.saveFailed
	r.unsaved = false
	r.mutex.Unlock()
	if !due {
		return
	}
	content, err := json.Marshal(r.kept(Filter{}))
	if err == nil {
		err = r.options.Save(content)
	}
	if err != nil && !r.saveFailed {
		r.options.Logger.Warn().Err(err).Msg("cannot save the recent events; they are still logged, and kept in memory")
	}
	r.saveFailed = err != nil
}
