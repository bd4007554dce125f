package breaker_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/state"
)

// goldenDocument is the storage format that routers of different versions exchange. It holds an open
// circuit, an active cooldown and a cleared cooldown, at 2000-01-01T00:00:00Z.
const goldenDocument = `{"a99c61a2b6c6b975":{"backoff":5000000000,"probeAt":946684805000000000,"changed":946684800000000000},` +
	`"b44781243d5739fc":{"lifted":946684800000000000,"liftedUntil":946684860000000000},` +
	`"ce41fc29d3d7e825":{"restUntil":946688400000000000,"restCause":"rate_limit daily","restSet":946684800000000000}}`

func TestBreaker_WritesGoldenDocument(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		writer := breaker.New(breaker.Options{Store: store})
		now := time.Now()
		for range 3 {
			writer.GetCircuit("openrouter/open").ForcePermit().RecordFailure(now)
		}
		writer.GetCircuit("openrouter/cooldown").StartCooldown(now.Add(time.Hour), "rate_limit daily")
		cleared := writer.GetCircuit("openrouter/cleared")
		cleared.StartCooldown(now.Add(time.Minute), "credit")
		cleared.ForcePermit().RecordSuccess(now)
		writer.Close()

		entry, err := store.Get(t.Context(), state.BucketCircuits, "verdicts")
		if err != nil || string(entry.Value) != goldenDocument {
			t.Errorf("stored document = %s (error %v)\nexpected %s", entry.Value, err, goldenDocument)
		}
	})
}

func TestBreaker_ReadsGoldenDocument(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := state.NewMemory()
		if err := store.Put(t.Context(), state.BucketCircuits, "verdicts", []byte(goldenDocument), 0); err != nil {
			t.Fatal(err)
		}
		reader := breaker.New(breaker.Options{Store: store})
		defer reader.Close()
		synctest.Wait()

		now := time.Now().UTC()
		for name, expected := range map[string]breaker.Block{
			"openrouter/open":     {Until: now.Add(5 * time.Second), Cause: "failing"},
			"openrouter/cooldown": {Until: now.Add(time.Hour), InCooldown: true, Cause: "rate_limit daily"},
			"openrouter/cleared":  {},
		} {
			if actual, _ := reader.GetCircuit(name).CheckBlocked(now); actual != expected {
				t.Errorf("block of %s = %+v, expected %+v", name, actual, expected)
			}
		}
	})
}
