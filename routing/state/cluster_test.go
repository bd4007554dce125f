package state_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing/state"
)

// startCluster starts three NATS servers. It allocates the cluster ports first, because each server
// needs the others' routes at startup.
func startCluster(t *testing.T) (servers []*server.Server, urls string) {
	var clusterPorts [3]int
	var routeURLs, clientURLs []string
	for i := range clusterPorts {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		clusterPorts[i] = listener.Addr().(*net.TCPAddr).Port
		routeURLs = append(routeURLs, "nats://"+listener.Addr().String())
		listener.Close()
	}

	for i, port := range clusterPorts {
		node, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("node", i),
			Host:       "127.0.0.1",
			Port:       server.RANDOM_PORT,
			NoSigs:     true,
			JetStream:  true,
			StoreDir:   t.TempDir(),
			Cluster:    server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port},
			Routes:     server.RoutesFromStr(strings.Join(routeURLs, ",")),
		})
		if err != nil {
			t.Fatal(err)
		}
		node.Start()
		t.Cleanup(func() {
			node.Shutdown()
			node.WaitForShutdown()
		})
		testkit.WaitUntil(t, "the NATS server is listening", func() bool { return node.Addr() != nil })
		servers = append(servers, node)
		clientURLs = append(clientURLs, node.ClientURL())
	}
	return servers, strings.Join(clientURLs, ",")
}

// stopPoolLeader shuts down the leader of the pool bucket's stream, and reports whether it found one.
func stopPoolLeader(t *testing.T, servers []*server.Server) bool {
	for _, node := range servers {
		info, err := node.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, account := range info.AccountDetails {
			for _, stream := range account.Streams {
				if strings.HasSuffix(stream.Name, "_pool") && stream.Cluster.Leader == node.Name() {
					node.Shutdown()
					return true
				}
			}
		}
	}
	return false
}

func TestNATSStore_ClusterPreservesLedgersAfterLeaderShutdown(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a NATS cluster and waits for two leader elections")
	}
	t.Parallel()
	servers, urls := startCluster(t)
	conn, err := bus.Connect(urls, "test", testkit.NewLogger(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	store, err := state.NewNATS(conn, "app")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	retryPutUntilSuccess(t, store, "before")
	putValue(t, store, state.BucketCache, "k", "v", 0)

	if !stopPoolLeader(t, servers) {
		t.Fatal("no server is the leader of the pool stream")
	}
	retryPutUntilSuccess(t, store, "after")
	if getEntry(t, store, state.BucketPool, "before").Revision == 0 {
		t.Error(`key "before" is absent after the leader shutdown, expected it to be replicated`)
	}
}
