package catalog

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klamm/klamm/internal/schema"
)

// Latest stands for the number of a subject's last version that is not deleted.
const Latest int32 = -1

// Schema is all that an id stands for.
type Schema struct {
	Type       schema.Type `json:"schemaType,omitempty"`
	References []Reference `json:"references,omitempty"`
	Metadata   *Metadata   `json:"metadata,omitempty"`
	RuleSet    *RuleSet    `json:"ruleSet,omitempty"`
	Text       string      `json:"schema"`
}

// Reference names the version that holds one of a schema's imports.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// stored is a schema in the registry. The versions that have one id share it.
type stored struct {
	Schema
	GUID GUID
	// md5 is the GUID as the record gave it, if it did.
	md5 []byte

	parsed       atomic.Pointer[schema.Schema]
	fingerprints atomic.Pointer[fingerprints]
}

// tidy fills in the defaults, and gives equal schemas equal forms.
func (s Schema) tidy() Schema {
	s.Type, s.Metadata, s.RuleSet = cmp.Or(s.Type, schema.Avro), s.Metadata.tidy(), s.RuleSet.tidy()
	return s
}

func (s Schema) equal(other Schema) bool {
	return s.Type == other.Type && s.Text == other.Text && slices.Equal(s.References, other.References) &&
		reflect.DeepEqual(s.Metadata, other.Metadata) && reflect.DeepEqual(s.RuleSet, other.RuleSet)
}

// GUID identifies a schema by its content, across contexts and registries.
type GUID [md5.Size]byte

// guid is the digest that Confluent's registry computes, which clients put in records' headers.
// Different schemas can be made to share one, so it never decides that two are the same.
func (s Schema) guid() GUID {
	data := []byte(s.Text)
	for _, r := range s.References {
		data = binary.BigEndian.AppendUint32(appendAll(data, r.Name, r.Subject), uint32(r.Version))
	}
	return md5.Sum(s.RuleSet.appendDigested(s.Metadata.appendDigested(data)))
}

func appendAll(data []byte, texts ...string) []byte {
	for _, text := range texts {
		data = append(data, text...)
	}
	return data
}

func (g GUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
}

// ParseGUID reads a GUID, with or without its hyphens.
func ParseGUID(text string) (GUID, bool) {
	data, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(data) != md5.Size {
		return GUID{}, false
	}
	return GUID(data), true
}
