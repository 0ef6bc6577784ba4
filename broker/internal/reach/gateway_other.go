//go:build !linux

package reach

import "net/netip"

// containerGateways finds none: the containers that publish ports run Linux.
func containerGateways() []netip.Addr { return nil }
