package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/scorecard"
)

// benchmark measures one running registry.
type benchmark struct {
	*resultTable
	size         databaseSize
	ctx          context.Context
	workDir, url string
	registry     *client.Registry
	// sequence makes each written document distinct.
	sequence int
}

// verifyResult returns err, or an error that shows actual if isValid is false. An incorrect response must not be
// recorded as a fast one.
func verifyResult(isValid bool, actual any, err error) error {
	if err == nil && !isValid {
		return fmt.Errorf("unexpected result: %.200v", fmt.Sprint(actual))
	}
	return err
}

// fetchPath sends a GET request, and requires status 200.
func (b *benchmark) fetchPath(path string) error {
	request, err := http.NewRequestWithContext(b.ctx, http.MethodGet, b.url+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	return verifyResult(response.StatusCode == http.StatusOK, fmt.Sprintf("%s %.200s", response.Status, body), err)
}

// runEvalctl runs evalctl with arguments, and returns an error unless its output contains expectedText.
func (b *benchmark) runEvalctl(arguments, expectedText string) error {
	command := exec.CommandContext(b.ctx, filepath.Join(*programsDir, "evalctl"), strings.Fields(arguments)...)
	command.Dir = b.workDir
	command.Env = []string{"EVALLOOP_REGISTRY=" + b.url}

	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %.300s", err, output)
	}
	return verifyResult(strings.Contains(string(output), expectedText), string(output), nil)
}

func (b *benchmark) incrementSequence() int {
	b.sequence++
	return b.sequence
}

// newImprovedScorecard returns a scorecard with higher scores than all earlier ones, so it passes the gate.
func (b *benchmark) newImprovedScorecard(source string, caseCount int) *scorecard.Scorecard {
	return newScorecard(source, claimBaselineCount+b.incrementSequence(), caseCount)
}

func (b *benchmark) pushScorecard(source string, caseCount int, options client.PushOptions) (client.DocumentInfo, error) {
	return b.registry.PushScorecard(b.ctx, b.newImprovedScorecard(source, caseCount), options)
}
