package feed_test

import (
	"fmt"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/scorecard"
)

// stubProvider is never called, because the example sends no request.
type stubProvider struct{ providers.Provider }

func ExampleFollow() {
	quality := &scorecard.Query{Task: "qa", Metric: "accuracy", MaxAgeDays: new(36_500)}
	router, err := routing.New(routing.Config{
		Providers: map[string]routing.ProviderConfig{"local": {}},
		Lists:     routing.Lists{Fallbacks: []routing.Fallback{{Provider: "local", Models: []string{"small", "large"}}}},
		Profiles:  map[string]routing.Profile{"qa": {Quality: quality}},
	}, routing.Options{Adapters: map[string]providers.Provider{"local": stubProvider{}}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer router.Close()
	scores, err := feed.Follow(feed.Options{Sources: []string{"testdata/qa.json"}, OnChange: router.SetScorecards})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer scores.Close()

	order, _ := router.ExplainOrder("qa")
	fmt.Println(order.ListModelIDs())
	// Output: [large small]
}
