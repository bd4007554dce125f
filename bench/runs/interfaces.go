package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/journal"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

const pollInterval = 10 * time.Millisecond

// runFunc executes the run request in body through one interface, and returns its final progress.
type runFunc func(ctx context.Context, body []byte) (client.Progress, error)

// fixture holds the running services and a temporary directory.
type fixture struct {
	dir       string
	routerURL string
	registry  *client.Registry
}

func (f fixture) runWithLibrary(ctx context.Context, body []byte) (progress client.Progress, err error) {
	request, err := pipelines.ParseRequest(body)
	if err != nil {
		return progress, err
	}
	plan, err := pipelines.Prepare(ctx, request, pipelines.Env{Router: chat.Router{URL: f.routerURL}})
	if err != nil {
		return progress, err
	}

	path := filepath.Join(f.dir, "journal.jsonl")
	file, err := journal.Open(path)
	if err != nil {
		return progress, err
	}
	_, err = plan.Run(ctx, file, func(current client.Progress) { progress = current })
	return progress, errors.Join(err, file.Close(), os.Remove(path))
}

func (f fixture) runWithRegistry(ctx context.Context, body []byte) (client.Progress, error) {
	response, err := f.registry.SubmitRun(ctx, body, client.PushOptions{})
	record := client.Record{Status: client.StatusQueued}
	for err == nil && !record.IsFinished() {
		time.Sleep(pollInterval)
		record, err = f.registry.GetRecord(ctx, response.ScorecardID)
	}
	if err == nil && record.Status != client.StatusSucceeded {
		err = errors.New(record.Error)
	}
	return record.Progress, err
}

func (f fixture) runWithEvalctl(ctx context.Context, body []byte) (progress client.Progress, err error) {
	runFilePath, err := f.writeRunFile(body)
	if err != nil {
		return progress, err
	}

	outputPath := filepath.Join(f.dir, "scorecard.json")
	command := evalctl.NewCommand(time.Now)
	command.SetArgs([]string{"run", runFilePath, "--router", f.routerURL, "--out", outputPath})
	command.SetOut(io.Discard)
	command.SetErr(io.Discard)
	if err := command.ExecuteContext(ctx); err != nil {
		return progress, err
	}

	card, err := os.ReadFile(outputPath)
	for _, trial := range gjson.GetBytes(card, "cases").Array() {
		progress.RecordTrial(scorecard.Verdict(trial.Get("verdict").Str))
	}
	return progress, err
}

// writeRunFile writes the request in body as a run file. It puts the dataset in a separate file, as users do.
func (f fixture) writeRunFile(body []byte) (path string, err error) {
	members := schema.Extra{}
	for key, value := range gjson.ParseBytes(body).Map() {
		members[key] = []byte(value.Raw)
	}
	if err := os.WriteFile(filepath.Join(f.dir, "cases.json"), members["dataset"], 0o600); err != nil {
		return "", err
	}

	members["dataset"] = []byte(`"cases.json"`)
	content, err := schema.Marshal(members)
	if err != nil {
		return "", err
	}
	path = filepath.Join(f.dir, "run.yaml")
	return path, os.WriteFile(path, content, 0o600)
}
