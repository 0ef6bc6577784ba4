package history

import (
	"fmt"
	"time"
)

// SchemaVersion is one version of a subject. Schema is a name that stands for the schema's text.
type SchemaVersion struct {
	Subject     string
	Version, ID int
	Schema      string
}

func (v SchemaVersion) String() string {
	return fmt.Sprintf("schema %s with id %d as version %d of %s", v.Schema, v.ID, v.Version, v.Subject)
}

// SchemaWrite is one request to the schema registry, to register a schema or to delete
// a version. A registration's Version and ID are known if it is OK.
type SchemaWrite struct {
	SchemaVersion
	// Permanent is for deletions. A schema that is deleted permanently is in no other subject.
	Permanent bool `json:",omitempty"`
	Broker    string
	Exchange
}

// Exchange is when a request was made, and how it ended.
type Exchange struct {
	Start, End time.Duration
	Outcome    Outcome
	Error      string `json:",omitempty"`
}

// SchemaListing is a broker's answer to a request for the versions of a Subject, or of all if that is empty.
type SchemaListing struct {
	Broker, Subject string
	// WithDeleted says that soft-deleted versions were asked for too.
	WithDeleted bool `json:",omitempty"`
	Start, End  time.Duration
	Versions    []SchemaVersion
}

// SchemaLookup is a broker's answer to a lookup by id. Schema is empty if it found none.
type SchemaLookup struct {
	Broker     string
	ID         int
	Schema     string
	Start, End time.Duration
}

// Registry is what clients saw of the schema registry. The last Listings are the final reads, one from each broker.
type Registry struct {
	Registrations, Deletions []SchemaWrite
	Listings                 []SchemaListing
	Lookups                  []SchemaLookup
}

func answered(writes []SchemaWrite) (count int) {
	for _, write := range writes {
		if write.Outcome == OK {
			count++
		}
	}
	return count
}
