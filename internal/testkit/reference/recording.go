package reference

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// recording is Kafka's reply to a step in a range of rounds. It holds the fields
// of all those rounds together, and each round takes the ones that its version
// has, so a step needs a second recording only where Kafka behaves differently.
type recording struct {
	rounds Range
	reply  tree
}

func (r recording) String() string {
	text := r.reply.String()
	if text == "" {
		text = "ok"
	}
	if r.rounds == everyVersion {
		return text
	}
	return r.rounds.String() + " " + text
}

func parseRecording(text string) (recorded recording, err error) {
	recorded.rounds = everyVersion
	first, rest, _ := strings.Cut(text, " ")
	if rounds, ok := parseRange(first); ok {
		recorded.rounds, text = rounds, rest
	}
	if text != "ok" {
		recorded.reply, err = parseTree(text)
	}
	return recorded, err
}

// expected returns Kafka's reply to the step in a round, as a version shows it.
func (s *step) expected(round, version int16) (reply tree, ok bool) {
	for _, recorded := range s.recordings {
		if recorded.rounds.Has(round) {
			return project(recorded.reply, "", absentFields(s.api, version)), true
		}
	}
	return nil, false
}

// record replaces the script's recordings with the replies of its transcripts,
// which hold one for each round, in order.
func (s *Script) record(transcripts []*transcript) {
	for _, step := range s.steps {
		step.recordings = nil
		var run []*transcript // the rounds that share the last recording
		for _, played := range transcripts {
			reply, ok := played.replies[step]
			if !ok {
				continue
			}
			if run = append(run, played); len(run) > 1 && s.extend(step, run) {
				continue
			}
			run = []*transcript{played}
			step.recordings = append(step.recordings, recording{Range{played.round, played.round}, reply})
		}
		if len(step.recordings) == 1 {
			step.recordings[0].rounds = everyVersion
		}
	}
}

// extend stretches the step's last recording over the last round of a run, if
// one tree can give every round of the run its own reply.
func (s *Script) extend(step *step, run []*transcript) bool {
	last, newest := &step.recordings[len(step.recordings)-1], run[len(run)-1]
	merged := merge(last.reply, newest.replies[step])
	for _, played := range run {
		seen := project(merged, "", absentFields(step.api, s.version(step, played.round)))
		if len(compare("", played.replies[step], seen)) > 0 {
			return false
		}
	}
	last.reply, last.rounds.Max = merged, newest.round
	return true
}

// merge returns older with the fields that only newer has.
func merge(older, newer tree) tree {
	merged, at := slices.Clone(older), 0
	for _, f := range newer {
		i := merged.index(f.name)
		if i < 0 {
			merged = slices.Insert(merged, at, f)
			at++
			continue
		}
		if at = i + 1; len(merged[i].items) == len(f.items) {
			merged[i].items = slices.Clone(merged[i].items)
			for j, item := range f.items {
				merged[i].items[j] = merge(merged[i].items[j], item)
			}
		}
	}
	return merged
}

// project returns a tree without the fields whose paths are in drop.
func project(t tree, path string, drop map[string]bool) (kept tree) {
	for _, f := range t {
		if drop[path+f.name] {
			continue
		}
		f.items = slices.Clone(f.items)
		for i, item := range f.items {
			f.items[i] = project(item, path+f.name+".", drop)
		}
		kept = append(kept, f)
	}
	return kept
}

var absentFieldsCache sync.Map

// absentFields returns the paths of the fields that a version of an API's reply
// does not have. They are the ones that a full reply loses on the wire.
func absentFields(api kmsg.Key, version int16) map[string]bool {
	key := [2]int16{api.Int16(), version}
	if cached, ok := absentFieldsCache.Load(key); ok {
		return cached.(map[string]bool)
	}
	full, received := api.Response(), api.Response()
	fill(reflect.ValueOf(full).Elem())
	full.SetVersion(version)
	received.SetVersion(version)
	if err := received.ReadFrom(full.AppendTo(nil)); err != nil {
		panic("kmsg cannot read its own " + api.Name() + " reply: " + err.Error())
	}
	lost := map[string]bool{}
	findLost(reflect.ValueOf(full).Elem(), reflect.ValueOf(received).Elem(), "", lost)
	absentFieldsCache.Store(key, lost)
	return lost
}

// fill sets everything in v to a value that is no field's default.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(77)
	case v.CanUint():
		v.SetUint(77)
	case v.CanFloat():
		v.SetFloat(77)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Pointer:
		v.Set(defaultOf(v.Type().Elem()).Addr())
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, defaultOf(v.Type().Elem())))
		fill(v.Index(0))
	case v.Kind() == reflect.Array:
		fill(v.Index(0))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	}
}

func findLost(sent, received reflect.Value, path string, lost map[string]bool) {
	blank := defaultOf(sent.Type())
	for i := range sent.NumField() {
		name := sent.Type().Field(i).Name
		if reflect.DeepEqual(received.Field(i).Interface(), blank.Field(i).Interface()) {
			lost[path+name] = true
		} else if nested(sent.Field(i).Type()) != nil {
			findLost(structures(sent.Field(i))[0], structures(received.Field(i))[0], path+name+".", lost)
		}
	}
}
