package sticky

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

func id(partition int32) task.ID { return task.ID{Subtopology: "0", Partition: partition} }

func stateful(tasks int32) []Subtopology {
	return []Subtopology{{ID: "0", Tasks: tasks, Stateful: true}}
}

func inRole(tasks []task.Task, role task.Role) []task.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t task.Task) bool { return t.Role != role })
}

func settle(members []Member, targets [][]task.Task) {
	for m := range members {
		members[m].Held = targets[m]
	}
}

// checkPlacement holds what is true of every assignment, and returns the number of warm-ups.
func checkPlacement(t *testing.T, subtopologies []Subtopology, members []Member, options Options, targets [][]task.Task) (warmups int) {
	t.Helper()
	processes, holders, roles := map[string]bool{}, map[task.ID][]string{}, map[task.Task]int{}
	for m, target := range targets {
		processes[members[m].Process] = true
		for _, given := range target {
			require.NotContains(t, holders[given.ID], members[m].Process, "%v is twice in one process", given.ID)
			holders[given.ID] = append(holders[given.ID], members[m].Process)
			roles[given]++
		}
	}
	for _, s := range subtopologies {
		for partition := range s.Tasks {
			id, standbys := task.ID{Subtopology: s.ID, Partition: partition}, 0
			if s.Stateful {
				standbys = min(options.Standbys, len(processes)-1-roles[id.As(task.Warmup)])
			}
			require.Equal(t, 1, roles[id.As(task.Active)], "%v", id)
			require.Equal(t, standbys, roles[id.As(task.Standby)], "%v", id)
			warmups += roles[id.As(task.Warmup)]
			delete(holders, id)
		}
	}
	require.Empty(t, holders, "tasks that do not exist")
	require.LessOrEqual(t, warmups, options.Warmups)
	return warmups
}

func activeCounts(targets [][]task.Task) (counts []int) {
	for _, target := range targets {
		counts = append(counts, len(inRole(target, task.Active)))
	}
	return counts
}

func randomGroup(random *rand.Rand) (subtopologies []Subtopology, newMember func() Member) {
	for i := range 1 + random.IntN(4) {
		subtopologies = append(subtopologies, Subtopology{ID: fmt.Sprint(i), Tasks: 1 + random.Int32N(9), Stateful: random.IntN(3) > 0})
	}
	tags := random.IntN(3)
	return subtopologies, func() Member {
		process := random.IntN(5)
		return Member{Process: fmt.Sprint(process), Tags: []string{fmt.Sprint(process % 2), fmt.Sprint(process % 3)}[:tags], States: map[task.ID]State{}}
	}
}

func TestTasksAreBalancedAndFewMoveAsMembersComeAndGo(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			subtopologies, newMember := randomGroup(random)
			options, members := Options{Standbys: random.IntN(3)}, []Member{newMember()}
			for range 10 {
				targets := Assign(subtopologies, members, options)
				checkPlacement(t, subtopologies, members, options, targets)
				counts := activeCounts(targets)
				require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1)
				for m, member := range members {
					had, has := inRole(member.Held, task.Active), inRole(targets[m], task.Active)
					kept := slices.DeleteFunc(slices.Clone(had), func(t task.Task) bool { return !slices.Contains(has, t) })
					require.Len(t, kept, min(len(had), len(has)), "a member must not both lose and gain")
				}

				settle(members, targets)
				for m, again := range Assign(subtopologies, members, options) {
					require.Equal(t, inRole(targets[m], task.Active), inRole(again, task.Active))
				}
				if leaver := random.IntN(len(members)); len(members) > 1 && random.IntN(3) == 0 {
					members = slices.Delete(members, leaver, leaver+1)
				} else {
					members = append(members, newMember())
				}
			}
		})
	}
}

func TestWarmupsEndInBalanceAndNoTaskMovesCold(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			subtopologies, newMember := randomGroup(random)
			options, members := Options{Standbys: random.IntN(3), Warmups: 1 + random.IntN(3)}, []Member{newMember()}
			settle(members, Assign(subtopologies, members, options))
			for range 1 + random.IntN(4) {
				members = append(members, newMember())
			}
			for round := 0; ; round++ {
				require.Less(t, round, 100, "the warm-ups never end")
				owners := map[task.Task]string{}
				for _, member := range members {
					for _, held := range member.Held {
						owners[held] = member.Process
					}
				}
				targets := Assign(subtopologies, members, options)
				warmups := checkPlacement(t, subtopologies, members, options, targets)
				for m, target := range targets {
					for _, given := range inRole(target, task.Active) {
						hasState := subtopologies[given.Subtopology[0]-'0'].Stateful
						require.True(t, !hasState || owners[given] == members[m].Process || members[m].States[given.ID].CaughtUp, "%v moved cold", given)
					}
					for _, given := range inRole(target, task.Warmup) {
						members[m].States[given.ID] = State{Offset: 1, CaughtUp: true}
					}
				}
				if settle(members, targets); warmups == 0 {
					counts := activeCounts(targets)
					require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1)
					return
				}
			}
		})
	}
}

func TestOrphanGoesToItsStandbyAndElseToTheFurthestState(t *testing.T) {
	targets := Assign(stateful(2), []Member{
		{Process: "a", States: map[task.ID]State{id(0): {Offset: 9}, id(1): {Offset: 1}}},
		{Process: "b", States: map[task.ID]State{id(1): {Offset: 5}}},
		{Process: "c", Held: []task.Task{id(0).As(task.Standby)}},
	}, Options{})
	assert.Equal(t, [][]task.Task{nil, {id(1).As(task.Active)}, {id(0).As(task.Active)}}, targets)
}

func TestStandbyIsInAnotherZone(t *testing.T) {
	var members []Member
	for i, zone := range []string{"east", "east", "east", "west"} {
		members = append(members, Member{Process: fmt.Sprint(i), Tags: []string{zone}})
	}
	assert.Len(t, Assign(stateful(8), members, Options{Standbys: 1})[3], 8, "the one member in the west has every task")
}

func BenchmarkAssign(b *testing.B) {
	for _, tasks := range []int32{1_000, 10_000, 100_000} {
		members := make([]Member, tasks/100)
		for m := range members {
			members[m].Process = fmt.Sprint(m / 4)
		}
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			for b.Loop() {
				Assign(stateful(tasks), members, Options{Standbys: 1})
			}
		})
	}
}
