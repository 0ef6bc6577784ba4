//go:build !linux

package advertise

import "net/netip"

// containerGateways finds none: the containers that publish ports run Linux.
func containerGateways() []netip.Addr { return nil }
