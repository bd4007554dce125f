package publisher_test

import (
	"log"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

// This example requires a running collector, whose embedded NATS server listens at the default address.
func Example() {
	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	events := publisher.New(conn, publisher.Options{})
	defer events.Close()

	events.Publish(stats.Attempt{
		At: time.Now(), Provider: "openrouter", Model: "a/b:free", Phase: stats.PhaseFree, Outcome: stats.OK, Ms: 812,
	})
}
