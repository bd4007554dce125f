package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const (
	fastModel   = "simulated/swift"
	mediumModel = "simulated/steady"
	slowModel   = "simulated/scholar"

	liveProfile    = "reliable"
	qualityProfile = "translate"
	qualitySource  = "simulated-eval"
)

var freeModelBehaviours = map[string]simulator.Behaviour{
	fastModel:   {Latency: 3 * time.Millisecond, Jitter: 4 * time.Millisecond},
	mediumModel: {Latency: 10 * time.Millisecond, Jitter: 8 * time.Millisecond},
	slowModel:   {Latency: 25 * time.Millisecond, Jitter: 20 * time.Millisecond},
}

// configureFreeModels adds the free list, and a profile that orders it by the scores of qualitySource.
func configureFreeModels(cfg *config.Config, sim *simulator.Server) {
	for model, behaviour := range freeModelBehaviours {
		sim.SetModel(model, behaviour)
	}

	models := []string{fastModel, mediumModel, slowModel}
	cfg.Router.Free = &routing.FreeList{Provider: providerName, Fast: models, Strong: models}
	cfg.Router.Scorecards = append(cfg.Router.Scorecards, qualitySource)
	cfg.Router.Profiles[qualityProfile] = routing.Profile{
		Tier:    routing.Strong,
		Quality: &scorecard.Query{Task: "translate", Metric: "chrf++"},
	}
}

func (s *scenario) showLiveOrdering(ctx context.Context) error {
	s.printLine("\n1. An application calls the profile %q, which is ordered by live success rate.", liveProfile)
	_, err := s.printLiveScoresUntil(ctx, func(order routing.Order) bool { return order.Lists[0].Models[0].Evidence != nil })
	return err
}

func (s *scenario) showFailover(ctx context.Context) error {
	s.printLine("\n2. %s starts to fail every second call. The router fails over, and the live scores are updated.", fastModel)
	behaviour := freeModelBehaviours[fastModel]
	behaviour.FailEvery = 2
	behaviour.Status = http.StatusServiceUnavailable
	s.sim.SetModel(fastModel, behaviour)

	order, err := s.printLiveScoresUntil(ctx, func(order routing.Order) bool { return order.ListModelIDs()[0] != fastModel })
	if err != nil {
		return err
	}

	s.printLine("\n   The order changed:")
	s.printOrder(order)
	s.printLine("   The application made %d calls, and %d of them failed.", s.load.callCount.Load(), s.load.failureCount.Load())
	return nil
}

// printLiveScoresUntil prints the live success rates and the leader once per second, until isDone returns true.
func (s *scenario) printLiveScoresUntil(ctx context.Context, isDone func(routing.Order) bool) (routing.Order, error) {
	const rowFormat = "   %-26s%-26s%-26s%s"
	s.printLine(rowFormat, fastModel, mediumModel, slowModel, "leader")
	return s.waitForOrder(ctx, liveProfile, time.Second, func(order routing.Order) bool {
		if live, err := s.collector.GetScorecard(ctx); err == nil {
			s.printLine(rowFormat,
				formatSuccessRate(live, fastModel),
				formatSuccessRate(live, mediumModel),
				formatSuccessRate(live, slowModel),
				order.ListModelIDs()[0])
		}
		return isDone(order)
	})
}

func formatSuccessRate(live *scorecard.Scorecard, model string) string {
	for _, score := range live.Scores {
		if score.Model == model && score.Metric == stats.SuccessRate {
			return fmt.Sprintf("%5.1f%% of %d attempts", score.Value, score.N)
		}
	}
	return "no attempts yet"
}

func (s *scenario) showQualityOrdering(ctx context.Context) error {
	initialOrder, err := s.router.GetOrder[routing.Order](ctx, qualityProfile)
	if err != nil {
		return err
	}
	initialModels := initialOrder.ListModelIDs()
	s.printLine("\n3. The profile %q is ordered by an evaluator's scores. Without scores, its order is %s.",
		qualityProfile, strings.Join(initialModels, " > "))

	pushed, err := s.registry.PushScorecard(ctx, newTranslationScorecard(time.Now()), client.PushOptions{})
	if err != nil {
		return err
	}
	pushedAt := time.Now()
	newOrder, err := s.waitForOrder(ctx, qualityProfile, time.Millisecond, func(order routing.Order) bool {
		return !slices.Equal(order.ListModelIDs(), initialModels)
	})
	if err != nil {
		return err
	}

	s.printLine("   Synthetic scores are pushed as %s@%d, and %d ms later the router's order is:",
		pushed.Source, pushed.Version, time.Since(pushedAt).Milliseconds())
	s.printOrder(newOrder)
	return nil
}

func newTranslationScorecard(now time.Time) *scorecard.Scorecard {
	newScore := func(model string, value float64) scorecard.Score {
		return scorecard.Score{
			Model: model, Task: "translate", Metric: "chrf++", Value: value, HigherIsBetter: true, N: 100, MeasuredAt: schema.NewDay(now),
		}
	}
	return &scorecard.Scorecard{
		Source:      qualitySource,
		GeneratedAt: schema.NewTimestamp(now),
		Scores:      []scorecard.Score{newScore(fastModel, 31.2), newScore(slowModel, 54.8)},
	}
}
