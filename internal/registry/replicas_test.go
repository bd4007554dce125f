package registry

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/registry/pgtest"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

// startReplicas returns f and, on PostgreSQL, a second registry on the same database.
func startReplicas(f *fixture) []*fixture {
	if f.cfg.Registry.Database == "" {
		return []*fixture{f}
	}
	return []*fixture{f, newFixtureWithConfig(f.t, f.cfg)}
}

func newFixtureWithDatabase(t *testing.T, database string) *fixture {
	cfg := newConfig(t.TempDir(), startUnreachableNATS(t))
	cfg.Registry.Database = database
	return newFixtureWithConfig(t, cfg)
}

func TestReplicas_ReadsAreConsistentAfterWrite(t *testing.T) {
	replicas := startReplicas(newFixtureWithDatabase(t, pgtest.CreateSchema(t)))
	const live = scorecard.LiveSource
	for number := 1; number <= 20; number++ {
		writer, reader := replicas[number%2], replicas[1-number%2]
		numberedRef := fmt.Sprintf("GET /scorecards/%s@%d", live, number)
		reader.expectStatus(404, numberedRef, "")
		writer.pushScorecard(newScorecard(live, number))
		reader.assertEqual(reader.getPath("/scorecards/"+live).body, newScorecard(live, number))
		reader.expectStatus(200, numberedRef, "")
		if number > 1 {
			writer.expectStatus(200, "PUT /labels/"+live+"/good", buildPromoteRequest(number))
			reader.assertEqual(reader.getPath("/feed?refs="+live+"@good").getField("scorecards.0.version"),
				fmt.Sprint(number))
		}
	}
	replicas[1].elapsed.Store(int64(2 * time.Hour))
	replicas[1].components.downsampleLiveVersions(t.Context())
	replicas[0].expectStatus(410, "GET /scorecards/"+live+"@1", "")

	// A direct SQL change sends no notification.
	replicas[0].getPath("/scorecards/" + live + "@good")
	execInSchema(replicas[0], `DELETE FROM labels`)
	replicas[0].expectStatus(404, "GET /scorecards/"+live+"@good", "")
}

// execInSchema runs statement in f's schema, bypassing the registry.
func execInSchema(f *fixture, statement string) {
	address, err := url.Parse(f.cfg.Registry.Database)
	requireNoError(f.t, err)
	pgtest.Exec(f.t, "SET search_path = "+address.Query().Get("search_path")+"; "+statement)
}

func TestReplicas_WriteWakesRemotePollWithoutNATS(t *testing.T) {
	replicas := startReplicas(newFixtureWithDatabase(t, pgtest.CreateSchema(t)))
	// Continuous writes prevent the listener's notification timeout, which would wake every poll anyway.
	waitWhileWriting := func(pending <-chan response) (actual response) {
		testkit.WaitUntil(t, "the poll has returned", func() bool {
			replicas[0].sendRequest("POST /scorecards", newScorecard("other", 1))
			return len(pending) > 0
		})
		return <-pending
	}
	pending := replicas[1].startPoll("s")
	replicas[0].pushValues(1)
	replicas[1].assertEqual(waitWhileWriting(pending).getField("scorecards.0.version"), "1")
	pending = replicas[1].startPoll("s@production")
	replicas[0].expectStatus(200, putProduction, buildPromoteRequest(1))
	replicas[1].assertEqual(waitWhileWriting(pending).getField("scorecards.0.version"), "1")
}

// databaseProxy is a TCP proxy that can simulate a network outage.
type databaseProxy struct {
	mu          sync.Mutex
	isDown      bool
	connections []net.Conn
}

func startDatabaseProxy(t *testing.T, databaseURL string) (proxy *databaseProxy, proxyURL string) {
	address, err := url.Parse(databaseURL)
	requireNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	proxy = &databaseProxy{}
	t.Cleanup(func() {
		listener.Close()
		proxy.setOutage(true)
	})

	serverAddress := address.Host
	go func() {
		for {
			downstream, err := listener.Accept()
			if err != nil {
				return
			}
			proxy.forwardConnection(downstream, serverAddress)
		}
	}()
	address.Host = listener.Addr().String()
	return proxy, address.String()
}

func (p *databaseProxy) forwardConnection(downstream net.Conn, serverAddress string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isDown {
		downstream.Close()
		return
	}
	upstream, err := net.Dial("tcp", serverAddress)
	if err != nil {
		downstream.Close()
		return
	}
	p.connections = append(p.connections, downstream, upstream)
	copyAndClose := func(destination, source net.Conn) {
		_, _ = io.Copy(destination, source)
		destination.Close()
	}
	go copyAndClose(downstream, upstream)
	go copyAndClose(upstream, downstream)
}

// setOutage closes all open connections, and sets whether new ones are closed too.
func (p *databaseProxy) setOutage(isDown bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, connection := range p.connections {
		connection.Close()
	}
	p.connections = nil
	p.isDown = isDown
}

func TestDatabase_OutageReturns503ThenRecovers(t *testing.T) {
	database := pgtest.CreateSchema(t)
	proxy, proxyURL := startDatabaseProxy(t, database)
	direct := newFixtureWithDatabase(t, database)
	f := newFixtureWithDatabase(t, proxyURL)
	f.pushValues(1)
	pending := f.startPoll("s")

	proxy.setOutage(true)
	for _, request := range []string{"GET /scorecards/s", "GET /scorecards", "GET /labels", "POST /scorecards"} {
		f.assertContains(f.expectStatus(503, request, newScorecard("s", 9)).body, "database is unavailable")
	}
	direct.pushValues(2)
	proxy.setOutage(false)

	// The poll missed the notification of version 2. A broken pooled connection may cause one 503 instead.
	if actual := <-pending; actual.status != 503 {
		f.assertEqual(actual.getField("scorecards.0.version"), "2")
	}
	testkit.WaitUntil(t, "writes succeed again", func() bool {
		return f.sendRequest("POST /scorecards", newScorecard("s", 3)).getField("version") == "3"
	})
}

func TestDatabase_FullDiskReturns507(t *testing.T) {
	f := newFixtureWithDatabase(t, pgtest.CreateSchema(t))
	execInSchema(f, `CREATE FUNCTION raise_disk_full() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER raise_disk_full BEFORE INSERT ON parts EXECUTE FUNCTION raise_disk_full()`)
	f.assertContains(f.expectStatus(507, "POST /scorecards", newScorecard("s", 1)).body,
		"is full, so nothing was stored")
	execInSchema(f, `DROP TRIGGER raise_disk_full ON parts`)
	f.assertEqual(f.pushScorecard(newScorecard("s", 2)).getField("version"), "1")
	f.expectStatus(400, "GET /scorecards/s%00", "")
}

func TestStart_ErrorOmitsDatabasePassword(t *testing.T) {
	address := testkit.StartDroppingServer(t, "postgres")[len("postgres://"):]
	for database, expected := range map[string]string{
		"postgres://user:SECRET@" + address + "/evals":    `"evals" at ` + address,
		"postgres://user:SECRET%zz@" + address + "/evals": "percent-encoded",
	} {
		f := &fixture{t: t, cfg: newConfig(t.TempDir(), startUnreachableNATS(t))}
		f.cfg.Registry.Database = database
		_, err := Start(f.cfg, testkit.NewLogger(t), time.Now)
		f.assertContains(fmt.Sprint(err), expected)
		if strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("error contains the password: %v", err)
		}
	}
}
