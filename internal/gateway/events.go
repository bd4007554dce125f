package gateway

import (
	"context"

	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

// eventObserver is the routing.Observer that queues each attempt's event for NATS.
type eventObserver struct {
	routing.NopObserver
	publisher *publisher.Publisher
}

// EndAttempt implements routing.Observer.
func (o *eventObserver) EndAttempt(_ context.Context, event stats.Attempt) {
	o.publisher.Publish(event)
}

// SkipModel implements routing.Observer.
func (o *eventObserver) SkipModel(_ context.Context, event stats.Attempt) {
	o.publisher.Publish(event)
}
