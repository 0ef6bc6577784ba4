// Package mirroradmin is the request with which klamm mirror manages a cluster's mirrors.
//
// It is one of Klamm's own APIs, and travels over the Kafka port as JSON, so that it has
// that listener's TLS and login. A broker lists it only for a client with [ClientOptions].
package mirroradmin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/protocol"
)

const (
	// Key is the API's key, which package peer keeps free.
	Key = 32007
	// SoftwareName is the name under which a client is told of the API.
	SoftwareName = "klamm-mirror-admin"
)

// Action is what a request asks for.
type Action string

// Describe needs Describe on the cluster, and the others Alter.
const (
	Describe Action = "describe"
	Create   Action = "create"
	// Update replaces some or all of a mirror's client settings.
	Update Action = "update"
	// Promote and Delete answer within seconds. They are repeated, with the same Attempt, until the promotion is done.
	Promote Action = "promote"
	Delete  Action = "delete"
)

type message struct{}

func (message) Key() int16        { return Key }
func (message) MaxVersion() int16 { return 0 }
func (message) SetVersion(int16)  {}
func (message) GetVersion() int16 { return 0 }
func (message) IsFlexible() bool  { return false }

// Request implements kmsg.Request.
type Request struct {
	message
	Action Action
	// Name may be empty for Describe, which then covers all mirrors.
	Name string
	// From is the source's bootstrap servers, and Client the rest of the client settings. Update keeps whichever is not given.
	From   string
	Client map[string]string
	// Topics holds the patterns for Create and Promote.
	Topics []string
	// Since is a time in milliseconds, or 0 for all records.
	Since       int64
	ACLs, Force bool
	Attempt     protocol.UUID
}

// AppendTo implements kmsg.Request.
func (r *Request) AppendTo(dst []byte) []byte { return appendJSON(dst, r) }

// ReadFrom implements kmsg.Request.
func (r *Request) ReadFrom(src []byte) error {
	if json.Unmarshal(src, r) != nil {
		return errors.New("it is not the JSON of a request") // the decoder's error may quote a secret
	}
	return nil
}

// ResponseKind implements kmsg.Request.
func (*Request) ResponseKind() kmsg.Response { return new(Response) }

// Response implements kmsg.Response.
type Response struct {
	message
	ErrorCode    int16
	ErrorMessage string
	Mirrors      []Status
	Promotion    Promotion
}

// AppendTo implements kmsg.Response.
func (r *Response) AppendTo(dst []byte) []byte { return appendJSON(dst, r) }

// ReadFrom implements kmsg.Response.
func (r *Response) ReadFrom(src []byte) error { return json.Unmarshal(src, r) }

// RequestKind implements kmsg.Response.
func (*Response) RequestKind() kmsg.Request { return new(Request) }

func appendJSON(dst []byte, value any) []byte {
	encoded, _ := json.Marshal(value) // every field has an encoding
	return append(dst, encoded...)
}

// ClientOptions are those with which a client can send a [Request].
func ClientOptions() []kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(Key, 0)
	return []kgo.Opt{kgo.SoftwareNameAndVersion(SoftwareName, "1"), kgo.MaxVersions(versions), kgo.RequestTimeoutOverhead(2 * time.Minute)}
}

// CheckServed fails unless a broker knows the API.
func CheckServed(ctx context.Context, broker kmsg.Requestor) error {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = SoftwareName, "1"
	served, err := request.RequestWith(ctx, broker)
	if err == nil && !slices.ContainsFunc(served.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == Key }) {
		return errors.New("this cluster has no mirrors, so it is Kafka or an earlier Klamm\n-b names the Klamm cluster to copy to, and --from the source")
	}
	return err
}

// Send returns a broker's answer, or its refusal as an error with Kafka's code.
func (r *Request) Send(ctx context.Context, broker kmsg.Requestor) (*Response, error) {
	answer, err := broker.Request(ctx, r)
	if err != nil {
		return nil, err
	}
	response := answer.(*Response)
	if code := kerr.TypedErrorForCode(response.ErrorCode); code != nil {
		return nil, protocol.Errorf(code, "%s", response.ErrorMessage)
	}
	return response, nil
}
