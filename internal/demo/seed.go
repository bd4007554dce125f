package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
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
	productionLabel  = "production"
	supportProfile   = "support"
	supportSource    = "simulated-support"
	supportCaseCount = 120
	// regressedVersion is the last version of supportSource, in which the best model fails all refund cases.
	regressedVersion = 6
)

// paidModel holds the parameters from which a model's synthetic history is generated.
type paidModel struct {
	id                                        string
	passRate, latencyMs, costUSD, failureRate float64
}

var paidModels = []paidModel{
	{"simulated/thrifty", 0.42, 420, 0.0004, 0.03},
	{"simulated/scribe", 0.72, 780, 0.0019, 0.012},
	{"simulated/baroque", 0.55, 2100, 0.0046, 0.02},
	{"simulated/sage", 0.86, 1350, 0.0062, 0.004},
}

// configurePaidModels adds spend limits, and a profile of paid models that is ordered by supportSource.
func configurePaidModels(cfg *config.Config, sim *simulator.Server) {
	paid := &routing.PaidList{Provider: providerName, Allow: true, First: true}
	for _, model := range paidModels {
		paid.Models = append(paid.Models, model.id)
		sim.SetModel(model.id, simulator.Behaviour{Text: "refund", CostUSD: model.costUSD, PromptPrice: 1e-7, CompletionPrice: 1e-7})
	}

	cfg.Router.Profiles[supportProfile] = routing.Profile{
		Quality: &scorecard.Query{Task: "support", Metric: scorecard.PassRate},
		Lists:   routing.Lists{Paid: paid},
	}
	cfg.Router.Scorecards = append(cfg.Router.Scorecards, supportSource+"@"+productionLabel)
	cfg.Router.Spend.DailyUSD = new(2.0)
	cfg.Router.Spend.MonthlyUSD = new(30.0)
}

// seedConsoleData stores synthetic data, so that no console page is empty.
func (s *scenario) seedConsoleData(ctx context.Context) error {
	for _, seed := range []func(context.Context) error{
		s.seedAttempts,
		s.seedSupportVersions,
		s.seedRegressedClaim,
		s.seedSchedule,
		s.seedRelease,
		s.seedView,
	} {
		if err := seed(ctx); err != nil {
			return err
		}
	}

	s.printLine("\n5. The web console has synthetic data: attempts of four paid models, scorecards, runs, and a blocked promotion.")
	s.printLine("   Open %s", s.services.RegistryURL)
	return nil
}

func (s *scenario) seedAttempts(ctx context.Context) error {
	_, err := s.collector.PostAttempts(ctx, "", generateAttemptLines(time.Now()))
	return err
}

func (s *scenario) seedSupportVersions(ctx context.Context) error {
	now := time.Now()
	for version := 1; version <= regressedVersion; version++ {
		if _, err := s.registry.PushScorecard(ctx, generateSupportScorecard(version, now), client.PushOptions{}); err != nil {
			return err
		}
	}

	for _, version := range []int{2, regressedVersion - 1, regressedVersion} {
		promotion, err := s.registry.PromoteVersion(ctx, supportSource, productionLabel, client.PromoteRequest{Version: version})
		isExpectedBlock := version == regressedVersion && promotion.Gate != nil
		if err != nil && !isExpectedBlock {
			return err
		}
	}
	return nil
}

// generateAttemptLines returns 24 hours of attempts of the paid models. Each model has one attempt per second in the
// last hour, and one per 30 s before that. The second model has an outage about 30 minutes before now.
func generateAttemptLines(now time.Time) []byte {
	const denseWindow, sparseInterval = 61 * time.Minute, 30 * time.Second
	random := rand.New(rand.NewPCG(1, 1))

	var lines []byte
	for age := 24 * time.Hour; age > 0; age -= time.Second {
		if age > denseWindow && age%sparseInterval != 0 {
			continue
		}
		for i, model := range paidModels {
			if i == 1 && age > 26*time.Minute && age < 35*time.Minute {
				model.failureRate = 0.35
				model.latencyMs *= 2.4
			}
			attempt := model.generateAttempt(now.Add(-age), random)
			lines = attempt.AppendLine(lines)
		}
	}
	return lines
}

func (m paidModel) generateAttempt(at time.Time, random *rand.Rand) stats.Attempt {
	attempt := stats.Attempt{
		At: at, Provider: providerName, Model: m.id, Phase: stats.PhasePaid, Profile: supportProfile, Position: 1, Final: true,
		Outcome: stats.OK, Status: 200, Ms: int(m.latencyMs * (0.6 + 0.55*random.ExpFloat64())), CostUSD: m.costUSD,
	}
	if random.Float64() < m.failureRate {
		attempt.Outcome = stats.Failed
		attempt.Status = 503
		attempt.Kind = "unavailable"
		attempt.CostUSD = 0
	}
	return attempt
}

// generateSupportScorecard returns a version of supportSource. Each model's pass rate rises slightly with version.
func generateSupportScorecard(version int, now time.Time) *scorecard.Scorecard {
	const trialsPerCase, noiseAmplitude = 3, 0.04
	topics := []string{"refund", "shipping", "password", "invoice", "upgrade", "warranty"}
	card := &scorecard.Scorecard{
		Source:      supportSource,
		GeneratedAt: schema.NewTimestamp(now.AddDate(0, 0, version-regressedVersion)),
	}

	noise := rand.New(rand.NewPCG(2, uint64(version)))
	for modelIndex, model := range paidModels {
		// This seed excludes version, so that a case has the same difficulty in every version.
		difficulties := rand.New(rand.NewPCG(3, uint64(modelIndex)))
		passRate := model.passRate + 0.012*float64((version-1)*(len(paidModels)-modelIndex))/2
		for caseIndex := range supportCaseCount {
			topic := topics[caseIndex%len(topics)]
			caseID := fmt.Sprintf("%s-%02d", topic, caseIndex/len(topics)+1)
			difficulty := difficulties.Float64()
			isRegressed := version == regressedVersion && modelIndex == len(paidModels)-1 && topic == "refund"

			for trial := 1; trial <= trialsPerCase; trial++ {
				verdict := scorecard.Fail
				if difficulty+noiseAmplitude*(noise.Float64()-0.5) < passRate && !isRegressed {
					verdict = scorecard.Pass
				}
				card.Cases = append(card.Cases, scorecard.Case{
					Model: model.id, Task: "support", ID: caseID, Trial: trial, Verdict: verdict,
				})
			}
		}
	}

	card.Scores = scorecard.DeriveScores(card.Cases, schema.NewDay(card.GeneratedAt.Time))
	return card
}
