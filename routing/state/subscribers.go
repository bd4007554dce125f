package state

import (
	"context"
	"slices"
	"sync"
)

// subscribers delivers a store's published messages to the handlers in this process.
type subscribers struct {
	mu            sync.Mutex
	subscriptions []subscription
}

type subscription struct {
	ctx     context.Context
	handler func(message string)
}

func (s *subscribers) Subscribe(ctx context.Context, handler func(message string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeCancelledSubscriptions()
	s.subscriptions = append(s.subscriptions, subscription{ctx: ctx, handler: handler})
}

func (s *subscribers) dispatchMessage(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeCancelledSubscriptions()
	for _, subscription := range s.subscriptions {
		subscription.handler(message)
	}
}

// removeCancelledSubscriptions removes the subscriptions whose context is done. The caller holds s.mu.
func (s *subscribers) removeCancelledSubscriptions() {
	s.subscriptions = slices.DeleteFunc(s.subscriptions, func(sub subscription) bool { return sub.ctx.Err() != nil })
}
