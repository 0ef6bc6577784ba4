package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testhook"
)

// startRegistries starts three brokers that share nothing but the network.
func startRegistries(t *testing.T) (nodes []*process, registries []registryClient) {
	nodes = newQuorum(t, 3, "broker,controller")
	for _, p := range nodes {
		p.settings["klamm.registry"] = "127.0.0.1:0"
	}
	start(t, nodes...)
	for _, p := range nodes {
		awaitBrokers(t, p.addr, 1, 2, 3)
		registries = append(registries, registryClient{t: t, base: p.RegistryURL()})
	}
	return nodes, registries
}

func TestRegistryChangeShowsAtOnceOnEveryBroker(t *testing.T) {
	t.Parallel()
	_, registries := startRegistries(t)
	for i := range 12 {
		writer, reader, third := registries[i%3], registries[(i+1)%3], registries[(i+2)%3]
		subject, level := fmt.Sprint("s", i), []string{"FULL", "NONE"}[i%2]
		id := writer.register(subject, avroRecord(subject)).ID
		require.Equal(t, avroRecord(subject), reader.schema(fmt.Sprint("GET /schemas/ids/", id)).Schema)
		third.gives(`["`+subject+`"]`, "GET /subjects")
		writer.ok(`PUT /config {"compatibility":"` + level + `"}`)
		reader.gives(`{"compatibilityLevel":"`+level+`"}`, "GET /config")
		writer.gives(`[1]`, "DELETE /subjects/"+subject)
		reader.refuses(40401, "GET /subjects/"+subject+"/versions/latest")
		third.refuses(40404, "DELETE /subjects/"+subject)
	}
}

func TestRegistryGivesNoIDTwiceThroughFailover(t *testing.T) {
	t.Parallel()
	nodes, registries := startRegistries(t)
	registries[0].register("first", avroRecord("first"))
	awaitInSync(t, nodes[0].addr, "_schemas", 3)

	var mu sync.Mutex
	answered := map[int]string{}
	progress, done, ctx := make(chan struct{}), make(chan struct{}), t.Context()
	var writers sync.WaitGroup
	stop := sync.OnceFunc(func() {
		close(done)
		writers.Wait()
	})
	defer stop()
	for writer := range 6 {
		writers.Go(func() {
			for i := 0; ; i++ {
				// Two writers race for each schema, and all for the versions of one subject.
				text := avroRecord("R", fmt.Sprintf("f%d_%d", writer/2, i))
				status, body, err := registries[(writer+i)%3].try(ctx, registering("shared", text))
				var shown shownSchema
				if assert.NoError(t, err) && status == http.StatusOK && assert.NoError(t, json.Unmarshal([]byte(body), &shown)) {
					mu.Lock()
					if other, taken := answered[shown.ID]; taken {
						assert.Equal(t, other, text, "id %d", shown.ID)
					}
					answered[shown.ID] = text
					mu.Unlock()
				} else if assert.GreaterOrEqual(t, status, 500, body) {
					select {
					case <-done:
						return
					default:
						continue
					}
				}
				select {
				case progress <- struct{}{}:
				case <-done:
					return
				}
			}
		})
	}
	awaitWrites := func() {
		for range 30 {
			select {
			case <-progress:
			case <-time.After(patience):
				require.FailNow(t, "the writers are stuck")
			}
		}
	}
	for round := range 3 {
		awaitWrites()
		leader := nodes[leadersOf(t, nodes[0].addr, "_schemas")[0]-1]
		if round == 1 {
			require.NoError(t, testhook.Of(leader.Broker).Stop(leader.id))
		} else {
			leader.kill()
		}
		awaitWrites()
		require.NoError(t, testhook.Of(leader.Broker).Restart(bounded(t), leader.id))
		awaitInSync(t, leader.addr, "_schemas", 3)
	}
	stop()

	for _, r := range registries {
		var stored []shownSchema
		require.NoError(t, json.Unmarshal([]byte(r.ok("GET /schemas?subjectPrefix=shared")), &stored))
		texts, ids := map[int]string{}, map[string]int{}
		for i, shown := range stored {
			require.Equal(t, i+1, shown.Version)
			texts[shown.ID], ids[shown.Schema] = shown.Schema, shown.ID
		}
		require.Len(t, texts, len(stored))
		require.Len(t, ids, len(stored))
		require.Subset(t, texts, answered)
	}
}

func TestRegistryFindsAKnownIDWithNoLeader(t *testing.T) {
	t.Parallel()
	nodes, registries := startRegistries(t)
	registered := registries[0].register("a", avroRecord("A"))
	survivor := leadersOf(t, nodes[0].addr, "_schemas")[0] % 3
	registries[survivor].gives(`["a"]`, "GET /subjects")
	nodes[(survivor+1)%3].kill()
	nodes[(survivor+2)%3].kill()
	for _, path := range []string{"ids/1", "ids/1?subject=a", "ids/1?subject=other", "guids/" + registered.GUID} {
		require.Equal(t, avroRecord("A"), registries[survivor].schema("GET /schemas/"+path).Schema)
	}
}
