package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server"
)

// Handle decodes a request and runs its row.
func (h *Handler) Handle(*server.Call) kmsg.Response { panic("unbuilt") }

// refused logs, rate-limited, that the request or a part of it was turned down
// for a reason that its sender should mend. It returns err's code.
func (c *call) refused(err error) int16 { panic("unbuilt") }
