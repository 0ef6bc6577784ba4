package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// maxBodyBytes has room for a record of the default largest size, as hex.
const maxBodyBytes = 4 << 20

// visit is one request by someone who has logged in, and the context for its waits.
type visit struct {
	context.Context
	server *Server
	// node is the one that the request works through.
	node Node
	// image is the metadata as of the request's arrival.
	image    *metadata.Image
	session  *auth.Session
	request  *http.Request
	response http.ResponseWriter
}

func (v *visit) may(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	return v.node.Guard.Allows(v.session, operation, kind, name)
}

// need is may as an error.
func (v *visit) need(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) error {
	if v.may(operation, kind, name) {
		return nil
	}
	return errorf(http.StatusForbidden, "%s may not %s on %s %.300q", v.session.Principal, operation, kind, name)
}

func (v *visit) needCluster(operation kmsg.ACLOperation) error {
	return v.need(operation, kmsg.ACLResourceTypeCluster, metadata.ClusterResource)
}

// decode reads the request's JSON body. An unknown field is an error, not a wish ignored.
func (v *visit) decode(into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(v.response, v.request.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("there is more after the first value")
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errorf(http.StatusRequestEntityTooLarge, "the body exceeds %d bytes", maxBodyBytes)
	}
	if err != nil {
		return errorf(http.StatusBadRequest, "reading the JSON body: %.300v", err)
	}
	return nil
}
