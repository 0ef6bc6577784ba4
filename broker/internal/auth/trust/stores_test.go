package trust

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// watched is the stores of a node with three TLS listeners, which share two files.
type watched struct {
	*Stores
	t             *testing.T
	format        keytest.Format
	authority     *keytest.Party
	keys, trusted string
	settings      atomic.Pointer[config.Settings]

	logMutex sync.Mutex
	log      strings.Builder
}

var watchedListeners = []string{"CLIENTS", "NODES", "CONTROLLER"}

func inEachFormat(t *testing.T, test func(t *testing.T, w *watched)) {
	for _, format := range keytest.Formats {
		t.Run(string(format), func(t *testing.T) { inFormat(t, format, nil, test) })
	}
}

// inFormat lays the files out as Kubernetes does: links into a directory that is itself a link.
func inFormat(t *testing.T, format keytest.Format, extra map[string]string, test func(t *testing.T, w *watched)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w := &watched{t: t, format: format, authority: keytest.Issue(nil, "authority"), keys: filepath.Join(dir, "keys"), trusted: filepath.Join(dir, "trusted")}
		w.swapVolume(w.keyStore("first"), format.TrustStore(w.authority))
		require.NoError(t, os.Symlink("..data/keys", w.keys))
		require.NoError(t, os.Symlink("..data/trusted", w.trusted))
		overrides := map[string]string{
			"listeners": "CLIENTS://:1,NODES://:2,CONTROLLER://:3", "listener.security.protocol.map": "CLIENTS:SSL,NODES:SSL,CONTROLLER:SSL",
			"inter.broker.listener.name": "NODES", "controller.listener.names": "CONTROLLER", "ssl.client.auth": "required",
			"ssl.keystore.location": w.keys, "ssl.keystore.password": keytest.Password,
			"ssl.truststore.location": w.trusted, "ssl.truststore.password": keytest.Password,
		}
		maps.Copy(overrides, extra)
		settings, _, err := config.Load(config.Sources{Overrides: overrides})
		require.NoError(t, err)
		w.settings.Store(settings)
		w.Stores, err = Open(w.settings.Load, zerolog.New(w))
		require.NoError(t, err)
		defer w.Close()
		test(t, w)
	})
}

func (w *watched) Write(line []byte) (int, error) {
	w.logMutex.Lock()
	defer w.logMutex.Unlock()
	return w.log.Write(line)
}

func (w *watched) logged(text string) int {
	w.logMutex.Lock()
	defer w.logMutex.Unlock()
	return strings.Count(w.log.String(), text)
}

func (w *watched) errors() int { return w.logged(`"level":"error"`) }

func (w *watched) keyStore(name string) []byte {
	return w.format.KeyStore(keytest.Issue(w.authority, name))
}

func (w *watched) write(path string, content []byte) {
	require.NoError(w.t, os.WriteFile(path, content, 0o600))
}

func (w *watched) swapVolume(keys, trusted []byte) {
	version, link := w.t.TempDir(), filepath.Join(filepath.Dir(w.keys), "..data")
	w.write(filepath.Join(version, "keys"), keys)
	w.write(filepath.Join(version, "trusted"), trusted)
	require.NoError(w.t, os.Symlink(version, link+"_tmp"))
	require.NoError(w.t, os.Rename(link+"_tmp", link))
}

// polls lets the watcher read the files a number of times, on synctest's clock.
func polls(count time.Duration) {
	time.Sleep(count * watchInterval)
	synctest.Wait()
}

// requireShown checks the certificate of every listener, on both sides of a connection.
func (w *watched) requireShown(name string) {
	w.t.Helper()
	for _, listener := range watchedListeners {
		require.Equal(w.t, name, w.Client(listener, "").Certificates[0].Leaf.Subject.CommonName)
		if server := w.Server(listener); server != nil {
			require.Equal(w.t, name, server.Certificates[0].Leaf.Subject.CommonName)
		}
	}
}

func (w *watched) requireTrusted(authority *keytest.Party, expected bool) {
	w.t.Helper()
	peer := keytest.Issue(authority, "peer")
	for _, listener := range watchedListeners {
		err := w.Client(listener, "127.0.0.1").VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{peer.Certificate}})
		require.Equal(w.t, expected, err == nil, err)
		if w.Server(listener) != nil {
			_, err = w.connect(listener, peer.Client())
			require.Equal(w.t, expected, err == nil, err)
		}
	}
}

// connect reads a byte, which also brings the client its session ticket.
func (w *watched) connect(listener string, config *tls.Config) (resumed bool, err error) {
	socket := keytest.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer socket.Close()
	near, far := keytest.Must(net.Dial("tcp", socket.Addr().String())), keytest.Must(socket.Accept())
	defer near.Close()
	go func() {
		defer far.Close()
		_, _ = tls.Server(far, w.Server(listener)).Write([]byte{1})
	}()
	client := tls.Client(near, config)
	_, err = client.Read(make([]byte, 1))
	return client.ConnectionState().DidResume, err
}

func TestChangedFileIsTakenUpByItself(t *testing.T) {
	inEachFormat(t, func(t *testing.T, w *watched) {
		w.write(w.keys, w.keyStore("written"))
		polls(2)
		w.requireShown("written")

		next := keytest.Issue(nil, "next authority")
		w.swapVolume(w.keyStore("swapped"), w.format.TrustStore(next))
		polls(2)
		w.requireShown("swapped")
		w.requireTrusted(next, true)
		w.requireTrusted(w.authority, false)
		require.Zero(t, w.errors())
	})
}

func TestFileOfTheSameSizeAndTimeIsTakenUp(t *testing.T) {
	inEachFormat(t, func(t *testing.T, w *watched) {
		for _, name := range []string{"one", "two"} {
			w.write(w.keys, append(w.keyStore(name), strings.Repeat("\n", 4096)...)[:4096])
			require.NoError(t, os.Chtimes(w.keys, time.Unix(1, 0), time.Unix(1, 0)))
			polls(2)
			w.requireShown(name)
		}
	})
}

func TestFileCaughtHalfWrittenIsNotUsed(t *testing.T) {
	inEachFormat(t, func(t *testing.T, w *watched) {
		next := keytest.Issue(nil, "next authority")
		whole := w.format.TrustStore(next, w.authority)
		// In PEM the second of these is a valid store, which lacks the present authority.
		for _, size := range []int{0, len(w.format.TrustStore(next)), len(whole) - 9, len(whole)} {
			w.write(w.trusted, whole[:size])
			polls(1)
			w.requireTrusted(w.authority, true)
		}
		polls(1)
		w.requireTrusted(next, true)
		require.Zero(t, w.errors())
	})
}

func TestBadFileKeepsTheOldStoreAndIsLoggedOnce(t *testing.T) {
	inEachFormat(t, func(t *testing.T, w *watched) {
		for i, spoil := range []func(){
			func() { w.write(w.keys, w.keyStore("cut")[:200]) },
			func() { w.write(w.keys, w.format.TrustStore(w.authority)) },
			func() { w.write(w.keys, nil) },
			func() { require.NoError(t, os.Remove(w.keys)) },
		} {
			spoil()
			polls(10)
			w.Reload()
			w.requireShown("first")
			require.Equal(t, i+1, w.errors())
			require.Equal(t, i+1, w.logged(w.keys))
		}

		w.write(w.trusted, w.format.TrustStore(keytest.Issue(nil, "next authority")))
		polls(2)
		w.requireTrusted(w.authority, false)

		w.write(w.keys, w.keyStore("mended"))
		polls(2)
		w.requireShown("mended")
	})
}

func TestSessionIsNotResumedOnceTheTrustStoreHasChanged(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		inFormat(t, "PEM", nil, func(t *testing.T, w *watched) {
			client := keytest.Issue(w.authority, "client").Client()
			client.ServerName, client.MaxVersion, client.ClientSessionCache = "node", version, tls.NewLRUClientSessionCache(1)
			for _, expected := range []bool{false, true, true} {
				polls(2)
				resumed, err := w.connect("CLIENTS", client)
				require.NoError(t, err)
				require.Equal(t, expected, resumed)
			}
			w.write(w.trusted, w.format.TrustStore(keytest.Issue(nil, "authority")))
			w.Reload()
			_, err := w.connect("CLIENTS", client)
			require.Error(t, err)
		})
	}
}

func TestAlteredLocationIsWatchedInPlaceOfTheOldOne(t *testing.T) {
	inFormat(t, "JKS", nil, func(t *testing.T, w *watched) {
		path, altered := filepath.Join(t.TempDir(), "keys"), make(map[string]string)
		for _, listener := range watchedListeners {
			altered["listener.name."+strings.ToLower(listener)+".ssl.keystore.location"] = path
		}
		w.write(path, w.keyStore("moved"))
		w.settings.Store(w.settings.Load().WithDynamic(nil, altered))
		w.requireShown("moved")

		require.NoError(t, os.Remove(w.keys))
		w.write(path, w.keyStore("renewed"))
		polls(2)
		w.requireShown("renewed")
		require.Zero(t, w.errors())
	})
}

// A node starts on its static settings, and then learns of the altered ones from the metadata.
func TestAlteredTrustStoreThatIsMissingAtARestartTrustsNobody(t *testing.T) {
	inFormat(t, "PEM", nil, func(t *testing.T, w *watched) {
		path, altered := filepath.Join(t.TempDir(), "trusted"), make(map[string]string)
		for _, listener := range watchedListeners {
			altered["listener.name."+strings.ToLower(listener)+".ssl.truststore.location"] = path
		}
		w.settings.Store(w.settings.Load().WithDynamic(nil, altered))
		w.requireTrusted(w.authority, false)
		require.NotNil(t, w.Server("CLIENTS").ClientCAs, "nil would mean the system's authorities")
		polls(4)
		require.Equal(t, 1, w.errors())
		require.Equal(t, 1, w.logged("nobody is trusted"))

		next := keytest.Issue(nil, "next authority")
		w.write(path, w.format.TrustStore(next))
		polls(2)
		w.requireTrusted(next, true)
	})
}

func TestBadFileRefusesOnlyAnAlterOfItsOwnStore(t *testing.T) {
	inFormat(t, "PEM", nil, func(t *testing.T, w *watched) {
		w.write(w.keys, nil)
		require.ErrorContains(t, w.Check(w.settings.Load(), []string{"listener.name.nodes.ssl.keystore.location"}), "listener NODES: ssl.keystore.location")
		require.NoError(t, w.Check(w.settings.Load(), []string{"listener.name.nodes.ssl.truststore.location"}))
	})
}

func TestBrokerWatchesTheStoresWithWhichItReachesAController(t *testing.T) {
	inFormat(t, "PEM", map[string]string{
		"listeners": "CLIENTS://:1,NODES://:2", "process.roles": "broker", "node.id": "1", "controller.quorum.voters": "9@127.0.0.1:3",
	}, func(t *testing.T, w *watched) {
		require.Nil(t, w.Server("CONTROLLER"))
		w.write(w.keys, w.keyStore("renewed"))
		polls(2)
		w.requireShown("renewed")
	})
}

func TestWhatIsOfNoUseInAStoreIsLoggedOnce(t *testing.T) {
	inFormat(t, "JKS", nil, func(t *testing.T, w *watched) {
		w.write(w.trusted, w.format.TrustStore(w.authority, keytest.UnknownCurve("odd"), keytest.Issue(nil, "lapsed", keytest.Expired)))
		polls(10)
		require.Equal(t, 1, w.logged("CN=odd"))
		require.Equal(t, 1, w.logged("CN=lapsed"))
	})
}

func TestNodeWithoutTLSWatchesNothing(t *testing.T) {
	settings, _, err := config.Load(config.Sources{Overrides: map[string]string{"ssl.keystore.location": "unused"}})
	require.NoError(t, err)
	before := goleak.IgnoreCurrent()
	stores, err := Open(func() *config.Settings { return settings }, zerolog.Nop())
	require.NoError(t, err)
	defer stores.Close()
	goleak.VerifyNone(t, before)
	require.Nil(t, stores.Server("PLAINTEXT"))
}
