package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	configuredModel = "workshop/incumbent"
	discoveredModel = "workshop/newcomer"

	// greetingsName is the name of the profile, its dataset, its task and its source.
	greetingsName     = "greetings"
	expectedGreeting  = "Ẹ káàárọ̀, ṣé dáadáa ni?"
	measureScheduleID = "measure-candidates"
)

// configureDiscovery adds a profile that discovers the models of the lab "workshop", and orders them by measured scores.
func configureDiscovery(cfg *config.Config, sim *simulator.Server) {
	sim.SetModel(configuredModel, simulator.Behaviour{Text: "E kaaro, se daadaa ni?"})

	fallback := routing.Fallback{
		Provider: providerName,
		Models:   []string{configuredModel},
		Free:     true,
		Discover: routing.Discover{Fill: &routing.Fill{}},
	}
	cfg.Router.Trust.Labs = []string{"workshop"}
	cfg.Router.Scorecards = append(cfg.Router.Scorecards, greetingsName+"@"+productionLabel)
	cfg.Router.Profiles[greetingsName] = routing.Profile{
		Quality: &scorecard.Query{Task: greetingsName, Metric: "chrf++"},
		Lists:   routing.Lists{Free: &routing.FreeList{Allow: new(false)}, Fallbacks: []routing.Fallback{fallback}},
	}
}

func (s *scenario) showDiscovery(ctx context.Context) error {
	s.printLine("\n4. A schedule measures each candidate of the profile %q that has no recent score.", greetingsName)
	if err := s.putGreetingsDataset(ctx); err != nil {
		return err
	}
	if err := s.putMeasureSchedule(ctx, "@every 1s"); err != nil {
		return err
	}
	if err := s.printOrderWhenRankedFirst(ctx, configuredModel); err != nil {
		return err
	}

	s.printLine("   %s appears in the provider's catalog. The router refreshes catalogs daily; the demo triggers a refresh now.",
		discoveredModel)
	s.sim.SetModel(discoveredModel, simulator.Behaviour{Text: expectedGreeting})
	if err := s.router.CheckModels(ctx); err != nil {
		return err
	}
	s.printLine("   The router publishes it as a candidate, the schedule measures it, and the gate promotes the scores:")
	if err := s.printOrderWhenRankedFirst(ctx, discoveredModel); err != nil {
		return err
	}

	return s.putMeasureSchedule(ctx, "@hourly")
}

// putGreetingsDataset stores the minimum number of cases for which a router uses a score.
func (s *scenario) putGreetingsDataset(ctx context.Context) error {
	cases := make([]string, scorecard.DefaultMinN)
	for i := range cases {
		cases[i] = fmt.Sprintf(`{"id": "guest-%d", "input": "guest number %[1]d", "expected": %q}`, i+1, expectedGreeting)
	}
	dataset := []byte(`{"cases": [` + strings.Join(cases, ",") + `]}`)
	_, err := s.registry.PutDefinition(ctx, client.Datasets, greetingsName, "1.0.0", dataset)
	return err
}

func (s *scenario) putMeasureSchedule(ctx context.Context, cron string) error {
	_, err := s.registry.PutSchedule(ctx, measureScheduleID, client.ScheduleSpec{
		Cron: cron,
		Measure: fmt.Appendf(nil, `{"source": %q, "dataset": {"id": %[1]q}, "judges": ["chrf++"], "maxUsd": 0.10,
			"harness": {"type": "model", "prompt": "Wish {{input}} a good morning, in Yoruba."}}`, greetingsName),
		Candidates: client.CandidateFilter{Roles: []string{"fallback"}},
		Promote:    &client.AutoPromotion{Label: productionLabel},
	})
	return err
}

// printOrderWhenRankedFirst waits until a score ranks model first, and prints the order.
func (s *scenario) printOrderWhenRankedFirst(ctx context.Context, model string) error {
	order, err := s.waitForOrder(ctx, greetingsName, 50*time.Millisecond, func(order routing.Order) bool {
		first := order.Lists[0].Models[0]
		return first.ID == model && first.Evidence != nil
	})
	if err != nil {
		return err
	}
	s.printOrder(order)
	return nil
}
