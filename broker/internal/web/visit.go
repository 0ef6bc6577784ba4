package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/exactjson"
)

// maxBodyBytes has room for a record of the default largest size, as hex.
const maxBodyBytes = 4 << 20

var errLoginExpired = errorf(http.StatusUnauthorized, "the login has expired")

// visit is one request by someone who has logged in, and the context for its waits.
type visit struct {
	context.Context
	server *Server
	// node is the one that the request works through.
	node Node
	// image is the metadata as of the request's arrival.
	image   *metadata.Image
	session *auth.Session
	// expires is when the login ends, or zero.
	expires  time.Time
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
	v.node.Events.Record(events.Denial(events.ActorOf(v), operation, kind, name))
	resource := "the cluster"
	if kind != kmsg.ACLResourceTypeCluster {
		resource = fmt.Sprintf("%s %.300q", strings.ToLower(strings.ReplaceAll(kind.String(), "_", " ")), name)
	}
	return errorf(http.StatusForbidden, "%s may not do this without the right %s on %s", v.session.Principal, operation, resource)
}

func (v *visit) needCluster(operation kmsg.ACLOperation) error {
	return v.need(operation, kmsg.ACLResourceTypeCluster, metadata.ClusterResource)
}

// decode reads the request's JSON body. An unknown field is an error, not a wish ignored.
func (v *visit) decode(into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(v.response, v.request.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errorf(http.StatusRequestEntityTooLarge, "the body exceeds %d bytes", maxBodyBytes)
	}
	if err == nil {
		// Editors on Windows begin a file with a byte order mark.
		err = exactjson.Decode(bytes.TrimPrefix(body, []byte("\uFEFF")), into)
	}
	if err != nil {
		return errorf(http.StatusBadRequest, "the JSON body is refused: %.300s", wordsOf(err))
	}
	return nil
}

// topic returns a topic that the visitor may know of. One that they may not is
// refused whether it exists or not.
func (v *visit) topic(name string) (*metadata.Topic, error) {
	if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, name); err != nil {
		return nil, err
	}
	if topic := v.image.Topic(name); topic != nil {
		return topic, nil
	}
	return nil, errorf(http.StatusNotFound, "there is no topic %.300q", name)
}

func (v *visit) seesTopic(name string) bool {
	hidden := v.image.Topic(name) == nil && v.node.Hidden.Has(v.node.Metadata.Image().Topic(name))
	return !hidden && v.may(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, name)
}

func (v *visit) seesCluster() bool {
	return v.may(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeCluster, metadata.ClusterResource)
}

// asActor returns the request's context, under which changes and denials are put down to its sender.
func asActor(r *http.Request, session *auth.Session) context.Context {
	return events.WithActor(r.Context(), actorOf(r, session))
}

func actorOf(r *http.Request, session *auth.Session) events.Actor {
	return events.Actor{Principal: session.Principal, Address: session.Host, ClientID: api.HTTPClientID, API: cmp.Or(r.Pattern, "registry")}
}

// visit runs a handler as the request's sender, for as long as the sender, the
// login and the node all last.
func (s *Server) visit(w http.ResponseWriter, r *http.Request, h handler) error {
	node, ok := s.node()
	if !ok {
		return errorf(http.StatusServiceUnavailable, "no node of this process is serving clients")
	}
	if node.Replicas == nil && strings.HasPrefix(r.URL.Path, "/api/") {
		return errorf(http.StatusServiceUnavailable, "node %d is only a controller; ask a broker", node.NodeID)
	}
	session, expires, err := s.logIn(r, node)
	if err != nil {
		return err
	}
	// URL.Query drops such a parameter, and a search would then ignore its filter.
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil && strings.HasPrefix(r.URL.Path, "/api/") {
		return errorf(http.StatusBadRequest, "the parameters are not percent-encoded: write %%25 for a percent sign and %%3B for a semicolon")
	}
	defer connOf(r).finish()
	if err := reserve(r); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(asActor(r, session))
	defer cancel(nil)
	defer context.AfterFunc(node.Running, func() { cancel(fmt.Errorf("node %d has stopped", node.NodeID)) })()
	if !expires.IsZero() {
		defer time.AfterFunc(time.Until(expires), func() { cancel(errLoginExpired) }).Stop()
	}

	image := node.Hidden.From(node.Metadata.Image(), time.Time{})
	answer, err := h(&visit{Context: ctx, server: s, node: node, image: image, session: session, expires: expires, request: r, response: w})
	if answer != nil && err == nil {
		writeJSON(w, http.StatusOK, answer)
	}
	return err
}
