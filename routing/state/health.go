package state

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	tickInterval = 5 * time.Millisecond
	// unresponsiveAfterTicks is a tick count rather than a duration: when this process is starved of
	// CPU its ticks are delayed too, so the delay is not attributed to the server.
	unresponsiveAfterTicks = 8
	pingTimeout            = 500 * time.Millisecond
	probeRetryInterval     = 50 * time.Millisecond
)

// healthChecker pings NATS while requests are blocked on it. It tracks two conditions:
//
//   - Unresponsive: a ping has had no reply for 40 ms. Await returns ErrUnavailable, but background
//     jobs continue.
//   - Down: a ping or a request has failed. Store operations fail fast until a probe succeeds.
type healthChecker struct {
	ping        func(context.Context) error
	probe       func(context.Context) error
	cancel      context.CancelFunc
	goroutines  sync.WaitGroup
	waiterCount atomic.Int64
	wakeSignal  chan struct{}
	isDown      atomic.Bool

	// mu guards the fields below.
	mu sync.Mutex
	// unresponsive is closed while isUnresponsive is true, and replaced when it becomes false.
	unresponsive   chan struct{}
	isUnresponsive bool
}

func newHealthChecker(ping, probe func(context.Context) error) *healthChecker {
	ctx, cancel := context.WithCancel(context.Background())
	h := &healthChecker{
		ping:         ping,
		probe:        probe,
		cancel:       cancel,
		wakeSignal:   make(chan struct{}, 1),
		unresponsive: make(chan struct{}),
	}
	h.goroutines.Go(func() {
		for {
			select {
			case <-h.wakeSignal:
				h.monitorServer(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return h
}

func (h *healthChecker) close() {
	h.cancel()
	h.goroutines.Wait()
}

func (h *healthChecker) wakeMonitor() {
	select {
	case h.wakeSignal <- struct{}{}:
	default:
	}
}

// waitWhileResponsive implements Store.Await.
func (h *healthChecker) waitWhileResponsive(ctx context.Context, done <-chan struct{}) error {
	h.waiterCount.Add(1)
	defer h.waiterCount.Add(-1)
	h.wakeMonitor()

	h.mu.Lock()
	unresponsive := h.unresponsive
	h.mu.Unlock()
	return waitForJob(ctx, done, unresponsive)
}

func (h *healthChecker) markServerDown() {
	h.isDown.Store(true)
	h.setUnresponsive(true)
	h.wakeMonitor()
}

func (h *healthChecker) setUnresponsive(isUnresponsive bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case isUnresponsive && !h.isUnresponsive:
		close(h.unresponsive)
	case !isUnresponsive && h.isUnresponsive:
		h.unresponsive = make(chan struct{})
	}
	h.isUnresponsive = isUnresponsive
}

// monitorServer runs the health check loop. It returns when the server is up and no request is waiting, or when ctx is
// done.
func (h *healthChecker) monitorServer(ctx context.Context) {
	for SleepContext(ctx, tickInterval) == nil {
		switch {
		case h.isDown.Load():
			h.probeForRecovery(ctx)
		case h.waiterCount.Load() > 0:
			h.checkResponsiveness(ctx)
		default:
			return
		}
	}
}

// checkResponsiveness pings the server and records whether it responds in time. It pings from a separate goroutine,
// because a full socket buffer blocks every user of the connection regardless of their context.
func (h *healthChecker) checkResponsiveness(ctx context.Context) {
	pingResult := make(chan error, 1)
	h.goroutines.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		pingResult <- h.ping(ctx)
	})

	for tickCount := 1; ; tickCount++ {
		select {
		case err := <-pingResult:
			if err != nil {
				h.markServerDown()
			}
			h.setUnresponsive(h.isDown.Load())
			return
		case <-time.After(tickInterval):
			if tickCount == unresponsiveAfterTicks {
				h.setUnresponsive(true)
			}
		}
	}
}

// probeForRecovery probes a server that is marked down. It marks the server up after any response, including an error
// response. Requests then reach the server again, and their errors are logged with the real cause.
func (h *healthChecker) probeForRecovery(ctx context.Context) {
	if errors.Is(h.probe(ctx), ErrUnavailable) {
		_ = SleepContext(ctx, probeRetryInterval) // monitorServer handles cancellation.
		return
	}
	h.isDown.Store(false)
	h.setUnresponsive(false)
}
