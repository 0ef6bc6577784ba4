package advertise

import (
	"encoding/binary"
	"iter"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// containerGateways returns the gateways of this process's routes if it is in a
// container. Elsewhere a gateway is a router, whose clients are not local.
//
// An engine's marker file shows a container; so does a link whose other end is
// in another network namespace.
func containerGateways() []netip.Addr {
	marked := exists("/.dockerenv") || exists("/run/.containerenv")
	leavesNamespace := map[uint32]bool{}
	for message, attributes := range dump(unix.RTM_GETLINK, unix.SizeofIfInfomsg) {
		const indexOffset = 4
		leavesNamespace[binary.NativeEndian.Uint32(message[indexOffset:])] = attributes[unix.IFLA_LINK_NETNSID] != nil
	}
	var found []netip.Addr
	for _, attributes := range dump(unix.RTM_GETROUTE, unix.SizeofRtMsg) {
		gateway, ok := netip.AddrFromSlice(attributes[unix.RTA_GATEWAY])
		link := attributes[unix.RTA_OIF]
		if ok && (marked || len(link) == 4 && leavesNamespace[binary.NativeEndian.Uint32(link)]) {
			found = append(found, gateway)
		}
	}
	return found
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// dump yields each entry of one of the kernel's routing tables, with its
// attributes by type. A kernel that will not say yields none.
func dump(table, headerBytes int) iter.Seq2[[]byte, map[uint16][]byte] {
	return func(yield func([]byte, map[uint16][]byte) bool) {
		raw, _ := syscall.NetlinkRIB(table, unix.AF_UNSPEC)
		messages, _ := syscall.ParseNetlinkMessage(raw)
		for _, message := range messages {
			if len(message.Data) < headerBytes {
				continue
			}
			parsed, _ := syscall.ParseNetlinkRouteAttr(&message)
			attributes := map[uint16][]byte{}
			for _, attribute := range parsed {
				attributes[attribute.Attr.Type] = attribute.Value
			}
			if !yield(message.Data, attributes) {
				return
			}
		}
	}
}
