package demo

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
)

const (
	triageSource    = "simulated-triage"
	runPollInterval = 20 * time.Millisecond
)

// ticketCases is a synthetic dataset. If regressedAnswer is set, the second run returns it instead of expected.
var ticketCases = []struct{ id, input, expected, regressedAnswer string }{
	{"double-charge", "I was charged twice for one order.", "refund", "invoice"},
	{"broken-on-arrival", "The kettle arrived broken, and I want my money back.", "refund", "shipping"},
	{"cancelled-plan", "I cancelled in May and you billed me for June.", "refund", ""},
	{"wrong-size", "These shoes are too small. Can I return them?", "refund", ""},
	{"late-parcel", "Where is my parcel? It was due on Monday.", "shipping", ""},
	{"locked-out", "I cannot sign in since yesterday.", "password", ""},
}

type jsonObject = map[string]any

func mustMarshalJSON(value jsonObject) []byte {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return encoded
}

// seedRegressedClaim stores the dataset "tickets", a passing run, a claim on that run, and a run that violates the claim.
func (s *scenario) seedRegressedClaim(ctx context.Context) error {
	var cases []jsonObject
	for _, ticket := range ticketCases {
		cases = append(cases, jsonObject{"id": ticket.id, "input": ticket.input, "expected": ticket.expected})
	}
	if _, err := s.registry.PutDefinition(ctx, client.Datasets, "tickets", "1", mustMarshalJSON(jsonObject{"cases": cases})); err != nil {
		return err
	}
	if err := s.runTicketTraces(ctx, false); err != nil {
		return err
	}

	claim := client.ClaimSpec{
		Title:     "Refund requests reach the refund queue",
		Scorecard: triageSource,
		Cases:     []string{ticketCases[0].id, ticketCases[1].id},
	}
	if _, err := s.registry.PutClaim(ctx, "refund-queue", claim); err != nil {
		return err
	}
	return s.runTicketTraces(ctx, true)
}

// runTicketTraces submits a run that judges three synthetic traces per ticket, and waits until it succeeds.
func (s *scenario) runTicketTraces(ctx context.Context, isRegressed bool) error {
	var traces []jsonObject
	for _, ticket := range ticketCases {
		answer := ticket.expected
		if isRegressed && ticket.regressedAnswer != "" {
			answer = ticket.regressedAnswer
		}
		trace := jsonObject{"caseId": ticket.id, "events": []jsonObject{{"kind": "message", "role": "assistant", "text": answer}}}
		traces = append(traces, trace, trace, trace)
	}

	request := jsonObject{
		"dataset": jsonObject{"id": "tickets"},
		"traces":  traces,
		"source":  triageSource,
		"task":    "triage",
		"model":   paidModels[0].id,
	}
	submitted, err := s.registry.SubmitRun(ctx, mustMarshalJSON(request), client.PushOptions{})
	if err != nil {
		return err
	}
	return s.waitForRun(ctx, submitted.ScorecardID)
}

func (s *scenario) waitForRun(ctx context.Context, runID string) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()

	for {
		time.Sleep(runPollInterval)
		record, err := s.registry.GetRecord(ctx, runID)
		switch {
		case err != nil:
			return err
		case record.Status == client.StatusFailed:
			return fmt.Errorf("run %s of synthetic traces failed: %s", runID, record.Error)
		case record.Status == client.StatusSucceeded:
			return nil
		}
	}
}

// seedSchedule stores a nightly schedule, and fires it once.
func (s *scenario) seedSchedule(ctx context.Context) error {
	const id = "nightly-triage"
	run := jsonObject{
		"dataset": jsonObject{"id": "tickets"},
		"harness": jsonObject{"type": "model", "model": providerName + "/" + paidModels[1].id},
		"trials":  3,
		"task":    "triage",
	}
	if _, err := s.registry.PutSchedule(ctx, id, client.ScheduleSpec{Cron: "0 3 * * *", Run: mustMarshalJSON(run)}); err != nil {
		return err
	}
	_, err := s.registry.FireSchedule(ctx, id)
	return err
}

// seedRelease stores a release whose second gate blocks it.
func (s *scenario) seedRelease(ctx context.Context) error {
	_, err := s.registry.PutRelease(ctx, "help-desk-2.4", client.ReleaseSpec{
		Title: "Help desk 2.4",
		Gates: []client.GateRequest{
			{Baseline: supportSource + "@4", Candidate: supportSource + "@" + productionLabel},
			{Baseline: triageSource + "@1", Candidate: triageSource},
		},
	})
	return err
}

func (s *scenario) seedView(ctx context.Context) error {
	_, err := s.registry.PutView(ctx, "support-by-model", client.ViewSpec{
		Title:   "Support this week, by model",
		Filter:  client.ViewFilter{Task: "support", Since: "168h"},
		GroupBy: []string{"model"},
	})
	return err
}
