package groups_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestMembersOfAllClassicGroupsShareOneBoundOnMemory(t *testing.T) {
	// The coordinator keeps a name without copying it, so the test needs little memory itself.
	name := string(make([]byte, 32_000))
	protocols := []kmsg.JoinGroupRequestProtocol{{Name: "range"}}
	for len(protocols) < 250 {
		protocols = append(protocols, kmsg.JoinGroupRequestProtocol{Name: name[len(protocols):]})
	}
	run(t, func(f *fixture) {
		heavy := func(i int) *classicMember {
			m := f.classic()
			m.request.Group, m.request.Protocols = fmt.Sprint(group, i), protocols
			return m
		}
		const fitting = 33
		fill := func() (last *classicMember) {
			for i := range fitting {
				last = heavy(i)
				last.admitted(last.join())
			}
			f.isCode(kerr.GroupMaxSizeReached, now(f, heavy(fitting).join()).ErrorCode)
			return last
		}

		last := fill()
		last.admitted(last.join())
		f.classic().alone()

		pass(2 * sessionTimeout)
		fill()
		f.failOver()
		fill()
	})
}
