package catalog

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/klamm/klamm/internal/schema"
)

// Record is one record of the log. A nil Value is a tombstone.
type Record struct{ Key, Value []byte }

// The types of key.
const (
	schemaKey        = "SCHEMA"
	configKey        = "CONFIG"
	modeKey          = "MODE"
	contextKey       = "CONTEXT"
	deleteSubjectKey = "DELETE_SUBJECT"
	clearSubjectKey  = "CLEAR_SUBJECT"
	noopKey          = "NOOP"
)

const defaultTenant = "default"

// key has the fields of every type of key, in the order in which Confluent's
// registry writes them. Compaction goes by the bytes.
type key struct {
	Type    string `json:"keytype"`
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitempty"`
	Tenant  string `json:"tenant,omitempty"`
	Context string `json:"context,omitempty"`
	Magic   int    `json:"magic"`
	// MaxIDOf names a context, and marks the NOOP that remembers its highest id
	// once the schema that had it is gone. Other registries skip every NOOP.
	MaxIDOf string `json:"klammMaxIdOf,omitempty"`
}

func versionKey(subject string, number int32) key {
	return key{Type: schemaKey, Subject: subject, Version: number, Magic: 1}
}

func keyOfContext(context string) key {
	return key{Type: contextKey, Tenant: defaultTenant, Context: ContextName(context)}
}

type schemaValue struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
	ID      int32  `json:"id"`
	MD5     []byte `json:"md5,omitempty"`
	Schema
	Deleted bool `json:"deleted"`
}

type configValue struct {
	Subject string `json:"subject,omitempty"`
	Config
}

type modeValue struct {
	Subject string `json:"subject,omitempty"`
	Mode    string `json:"mode"`
}

type contextValue struct {
	Tenant  string `json:"tenant"`
	Context string `json:"context"`
}

// deleteSubjectValue soft-deletes the versions up to one.
type deleteSubjectValue struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

type maxIDValue struct {
	MaxID int32 `json:"maxId"`
}

// encode leaves <, > and & as they are, as Java does.
func encode(value any) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types have nothing that JSON cannot hold
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func record(k key, value any) Record { return Record{encode(k), encode(value)} }

func (v *Version) record() Record {
	value := schemaValue{v.Subject, v.Number, v.ID, v.md5, v.Schema, v.Deleted}
	if value.Type == schema.Avro {
		value.Type = ""
	}
	return record(versionKey(v.Subject, v.Number), value)
}

// tombstones deletes a key in each of its spellings. One that was left out
// would outlast the tombstone, and bring its record back.
func (s *State) tombstones(k key) []Record {
	records := []Record{{Key: encode(k)}}
	others, _ := s.spellings.Get(string(records[0].Key))
	for _, other := range others {
		records = append(records, Record{Key: []byte(other)})
	}
	return records
}

func (s *State) noteSpelling(k key, r Record) {
	own := encode(k)
	if bytes.Equal(own, r.Key) {
		return
	}
	others, _ := s.spellings.Get(string(own))
	others = slices.DeleteFunc(slices.Clone(others), func(other string) bool { return other == string(r.Key) })
	if r.Value != nil {
		others = append(others, string(r.Key))
	}
	if len(others) == 0 {
		s.spellings.Delete(string(own))
	} else {
		s.spellings.Set(string(own), others)
	}
}

// maxIDRecord goes before any record that takes an id out of the log.
func (s *State) maxIDRecord(context string) Record {
	return record(key{Type: noopKey, MaxIDOf: ContextName(context)}, maxIDValue{s.MaxID(context)})
}
