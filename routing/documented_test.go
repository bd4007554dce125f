package routing_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/stats"
)

// This example uses every name of packages routing, feed and state that the manual shows, so that a change to
// one fails to compile. It has no output, and therefore never runs.
func Example_documentedAPI() {
	var (
		ctx      = context.Background()
		conn     *nats.Conn
		previous *routing.Router
	)
	store, err := state.NewNATS(conn, "shop")
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()

	router, err := routing.New(routing.Config{
		Providers: map[string]routing.ProviderConfig{"openrouter": {APIKey: "key"}},
	}, routing.Options{
		OnAttempt:    func(attempt stats.Attempt) { log.Println(attempt.Model, attempt.Outcome) },
		Store:        store,
		CatalogueDir: "catalogs",
		Previous:     previous,
	})
	if err != nil {
		log.Panic(err)
	}
	defer router.Close()

	scorecards, err := feed.Follow(feed.Options{Sources: []string{"scores.json"}, OnChange: router.SetScorecards})
	if err != nil {
		log.Panic(err)
	}
	defer scorecards.Close()

	prompt := routing.Prompt{Text: "Hello", CallOptions: routing.CallOptions{Share: spend.Share{Name: "shop"}}}
	fmt.Println(router.Complete(ctx, prompt))
	fmt.Println(routing.JSON(ctx, router, prompt, func(struct{ Title string }) error { return nil }))

	request, err := routing.ParseRequest([]byte(`{"model": "fast", "messages": [{"role": "user", "content": "Hello"}]}`))
	if err != nil {
		log.Panic(err)
	}
	_, err = router.Do(ctx, request)
	if routingErr, isRoutingErr := errors.AsType[*routing.Error](err); isRoutingErr {
		fmt.Println(routingErr.Kind, routingErr.Attempts)
		fmt.Println(routing.Explain(err, routing.Wording{Product: "Jobs", SettingsHint: "in Settings"}))
	}

	fmt.Println(router.Spend(ctx))
	fmt.Println(router.CallerSpend(ctx, "u-123"))
	fmt.Println(router.CheckModels(ctx).OK, router.LastModelCheck().OK)
}
