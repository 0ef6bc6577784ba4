package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// discover finds the HTTP address of the first broker in -b that can be asked.
func (h *HTTP) discover(ctx context.Context) (err error) {
	for server := range strings.SplitSeq(h.servers, ",") {
		if _, address, named := strings.Cut(server, "://"); named {
			server = address
		}
		failure := h.discoverAt(ctx, strings.TrimSpace(server))
		if failure == nil {
			return nil
		}
		h.address, err = "", errors.Join(err, failure)
	}
	return fmt.Errorf("%w\n-b takes the Kafka address of a Klamm broker, and --http its HTTP address", err)
}

func (h *HTTP) discoverAt(ctx context.Context, server string) error {
	properties, err := h.settings()
	if err != nil {
		return err
	}
	client, err := properties.With(Properties{"bootstrap.servers": server}).DialOnce(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrDescribeClusterRequest()
	protocol.SetHTTPAddress(&request.UnknownTags, "")
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("cannot ask %s: %w", server, err)
	}
	text, told := protocol.HTTPAddress(&response.UnknownTags)
	bound, err := netip.ParseAddrPort(text)
	if !told {
		return fmt.Errorf("%s does not tell an HTTP address, so it is Kafka or an earlier Klamm", server)
	} else if err != nil {
		return fmt.Errorf("the broker at %s runs without HTTP", server)
	}
	host, _, err := net.SplitHostPort(server)
	if err != nil {
		host = server // it has no port
	}
	if bound.Addr().IsLoopback() && host != "localhost" {
		host = bound.Addr().String()
	}
	h.address = net.JoinHostPort(host, fmt.Sprint(bound.Port()))

	// Seen from another machine or through a container's ports, that address may be another cluster's.
	answer, _, err := h.Ask(ctx, http.MethodGet, "/api/v1/brokers", nil)
	if err != nil {
		return fmt.Errorf("the broker at %s serves HTTP on %s: %w", server, bound, err)
	}
	var found struct{ ClusterID string }
	if json.Unmarshal(answer, &found) != nil || found.ClusterID != response.ClusterID {
		return fmt.Errorf("the broker at %s serves HTTP on %s, but from here %s is not that cluster", server, bound, h.address)
	}
	return nil
}
