package routing_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
)

func TestTimeout_BudgetIsDividedAmongHangingModels(t *testing.T) {
	const (
		free     = "free: {provider: a, fast: [f1, f2, f3]}\n"
		paid     = "paid: {provider: a, models: [p1], allow: true}\n"
		fallback = "fallbacks: [{provider: b, models: [b1]}]\n"
	)
	for name, test := range map[string]struct {
		config     string
		expectedMs []int
	}{
		"free list only":  {free, []int{11_000, 11_000, 2_000}},
		"free then paid":  {free + paid, []int{5_000, 4_000, 15_000}},
		"three phases":    {free + paid + fallback, []int{5_000, 4_000, 9_000, 6_000}},
		"halved budget":   {free + paid + "budget: 12s", []int{2_500, 2_000, 7_500}},
		"two paid models": {"paid: {provider: a, models: [p1, p2], allow: true}\n" + fallback, []int{12_000, 6_000, 6_000}},
		"one model":       {fallback, []int{24_000}},
		"route":           {"profiles: {fast: {route: [{provider: a, model: r1}, {provider: a, model: r2}]}}", []int{450_000, 150_000}},
	} {
		t.Run(name, func(t *testing.T) {
			runInBothModesOnFakeClock(t, func(t *testing.T, stream bool) {
				f := newFakeFixture(t, test.config, blockUntilCancelled)
				var actualMs []int
				for _, attempt := range f.expectError(providers.KindTimeout, newRequest(t, "fast", stream)).Attempts {
					actualMs = append(actualMs, attempt.Ms)
				}
				if !slices.Equal(actualMs, test.expectedMs) {
					t.Errorf("attempt durations = %v ms, expected %v ms", actualMs, test.expectedMs)
				}
			})
		})
	}
}

func TestTimeout_IsUncountedWhenShortened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeFixture(t, "free: {provider: a, fast: [f1, f2, f3]}", blockUntilCancelled)
		f.expectError(providers.KindTimeout, newRequest(t, "fast", false))
		f.expectEvents("f1 timeout", "f2 timeout", "f3 timeout uncounted")

		f.expectError(providers.KindTimeout, newRequest(t, "fast", false, `"evalloop": {"budget": "2s"}`))
		f.expectEvents("f1 timeout uncounted", "f2 timeout uncounted", "f3 timeout uncounted")

		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if _, err := f.Do(ctx, newRequest(t, "fast", false)); err == nil {
			t.Error("error = nil, expected a timeout")
		}
		f.expectEvents("f1 timeout uncounted", "f2 timeout uncounted", "f3 timeout uncounted")
	})
}

// delayedStream returns one event after each of its delays.
type delayedStream struct {
	ctx    context.Context
	delays []time.Duration
}

func (s *delayedStream) Next() ([]byte, error) {
	select {
	case <-time.After(s.delays[0]):
		s.delays = s.delays[1:]
		return []byte("data: {}\n\n"), nil
	case <-s.ctx.Done():
		return nil, &providers.Failure{Kind: providers.KindAborted}
	}
}

func (*delayedStream) Usage() providers.Usage { return providers.Usage{} }

func (*delayedStream) Close() {}

func TestStream_MayExceedBudgetButNotIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeFixture(t, twoFallbackModels, func(ctx context.Context, _ providers.Call) (providers.Reply, error) {
			time.Sleep(time.Second)
			delays := []time.Duration{0, time.Minute, time.Minute, time.Minute, time.Hour}
			return providers.Reply{Stream: &delayedStream{ctx: ctx, delays: delays}}, nil
		})
		f.expectError(providers.KindTimeout, newRequest(t, "fast", true))

		expectedMs := int((time.Second + 3*time.Minute + routing.StreamIdleTimeout).Milliseconds())
		events := f.drainEvents()
		if len(events) != 1 || !events[0].IsCounted() || events[0].FirstTokenMs != 1000 || events[0].Ms != expectedMs {
			t.Errorf("events = %+v, expected one counted event with FirstTokenMs=1000 and Ms=%d", events, expectedMs)
		}
	})
}
