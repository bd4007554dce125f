package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/scorecard"
)

// activeSource receives the measured writes. Its seeded versions have no cases; pushed versions have activeCaseCount.
var activeSource = formatSourceName(0)

const activeCaseCount = 100

func (b *benchmark) measureOperations() error {
	decision, err := b.createPrerequisites()
	if err != nil {
		return err
	}

	b.measureAllSourceScans()
	b.measureHTTPReads(decision)
	b.measureClientReads()
	b.measureCommands(decision.Candidate)
	b.measureWrites(decision.Candidate)
	return nil
}

// createPrerequisites stores candidates, views and versions with cases, and returns a gate decision on the newest version.
func (b *benchmark) createPrerequisites() (client.Decision, error) {
	if _, err := b.registry.PushCandidates(b.ctx, newCandidates(), client.PushOptions{}); err != nil {
		return client.Decision{}, err
	}
	for id, filter := range map[string]client.ViewFilter{"newest": {}, "day": {Since: "24h"}, "source": {Source: activeSource}} {
		if _, err := b.registry.PutView(b.ctx, id, client.ViewSpec{Filter: filter}); err != nil {
			return client.Decision{}, err
		}
	}
	for range 3 {
		if _, err := b.pushScorecard(activeSource, activeCaseCount, client.PushOptions{}); err != nil {
			return client.Decision{}, err
		}
	}

	result, err := b.registry.RunGate(b.ctx, client.GateRequest{Baseline: activeSource, Candidate: activeSource})
	return result.Decision, err
}

// measureAllSourceScans measures the operations whose cost is proportional to the number of sources.
func (b *benchmark) measureAllSourceScans() {
	listMissingModels := func() error {
		missing, err := b.registry.ListMissingModels(b.ctx, "router", scorecard.Query{Task: taskName}, nil)
		return verifyResult(len(missing.Models) == candidateCount-scoresPerScorecard, missing.Models, err)
	}
	b.measureOnce("all sources: list missing models, cold cache", listMissingModels)
	b.measureMedian("all sources: list missing models", listMissingModels)
	b.measureMedian("all sources: rank models", func() error {
		order, err := b.registry.OrderLists(b.ctx, client.OrderRequest{
			Lists: map[string][]scorecard.Model{"paid": {{ID: formatModelName(1)}, {ID: formatModelName(2)}}},
			Query: scorecard.Query{Task: taskName, Metric: "chrf++"},
		})
		return verifyResult(err == nil && order.Lists["paid"].Models[0] == formatModelName(2), order.Lists, err)
	})
	b.measureMedian("all sources: run a view", func() error { return b.fetchPath("/views/newest") })
	b.measureMedian("all sources: console unmeasured", func() error { return b.fetchPath("/console/unmeasured") })
	b.measureMedian("all sources: evalctl missing", func() error {
		return b.runEvalctl("missing router --task "+taskName, formatModelName(scoresPerScorecard))
	})
	b.measureMedian("all sources: evalctl list --limit 0", func() error {
		return b.runEvalctl("list --limit 0", formatSourceName(b.size.sourceCount-1))
	})
}

func (b *benchmark) measureHTTPReads(decision client.Decision) {
	diffQuery := fmt.Sprintf("baseline=%s@%d&candidate=%[1]s", activeSource, decision.Candidate.Version-1)
	for _, request := range []struct{ row, path string }{
		{"HTTP: newest document", "/scorecards/" + activeSource},
		{"HTTP: a labelled document", "/scorecards/" + activeSource + "@production"},
		{"HTTP: record", "/scorecards/" + activeSource + "/record"},
		{"HTTP: record, with many decisions", "/scorecards/" + activeSource + "@1/record"},
		{"HTTP: history", "/scorecards/" + activeSource + "/history"},
		{"HTTP: diff", "/scorecards/diff?" + diffQuery},
		{"HTTP: list", "/scorecards"},
		{"HTTP: list, the last page", "/scorecards?cursor=101"},
		{"HTTP: list the versions of a source", "/scorecards?source=" + activeSource},
		{"HTTP: list the newest version of each source", "/scorecards?newest=true"},
		{"HTTP: list drafts", "/scorecards?drafts=true"},
		{"HTTP: list a source's drafts", "/scorecards?drafts=true&source=" + activeSource},
		{"HTTP: list candidates", "/candidates"},
		{"HTTP: labels", "/labels"},
		{"HTTP: a source's labels", "/labels/" + formatSourceName(b.size.sourceCount/2)},
		{"HTTP: a label's history", "/labels/" + activeSource + "/production/history"},
		{"HTTP: claims", "/claims"},
		{"HTTP: run a view over 1,440 versions", "/views/day"},
		{"console: scorecards", "/console/scorecards"},
		{"console: versions", "/console/scorecards?show=versions"},
		{"console: drafts", "/console/scorecards?show=drafts"},
		{"console: leaderboard", "/console/leaderboard?ref=" + activeSource},
		{"console: history", "/console/history?ref=" + activeSource},
		{"console: cases", "/console/cases?ref=" + activeSource},
		{"console: decisions", "/console/decisions?ref=" + activeSource},
		{"console: decision", "/console/decision?id=" + decision.ID},
		{"console: compare", "/console/diff?" + diffQuery},
		{"console: labels", "/console/labels"},
		{"console: claims", "/console/claims"},
		{"console: releases", "/console/releases"},
		{"console: views", "/console/views"},
		{"console: view", "/console/view?id=source"},
		{"console: runs", "/console/runs"},
		{"console: schedules", "/console/schedules"},
	} {
		b.measureMedian(request.row, func() error { return b.fetchPath(request.path) })
	}
}

func (b *benchmark) measureClientReads() {
	readCount := 0
	b.measureMedian("client: read an uncached old version", func() error {
		readCount++
		ref := fmt.Sprintf("%s@%d", formatSourceName(readCount%b.size.sourceCount), 1+readCount%9)
		_, err := b.registry.GetScorecard(b.ctx, ref, false)
		return err
	})

	b.measureOnce("client: list 10,000 records, paginated", func() error {
		options := client.ListOptions{Limit: 1000}
		for recordCount := 0; recordCount < min(10_000, b.size.versionCount); {
			page, err := b.registry.ListScorecards(b.ctx, options)
			if err := verifyResult(len(page.Items) > 0, recordCount, err); err != nil {
				return err
			}
			options.Cursor = page.Next
			recordCount += len(page.Items)
		}
		return nil
	})

	var etag string
	b.measureMedian("client: poll the feed with a current ETag", func() error {
		feed, err := b.registry.PollFeed(b.ctx, []string{activeSource + "@production", scorecard.LiveSource}, etag, 0)
		if feed != nil {
			etag = feed.ETag
		}
		return err
	})
}

func (b *benchmark) measureCommands(newest client.DocumentInfo) {
	for _, command := range []struct{ arguments, expectedText string }{
		{"list", activeSource},
		{"list " + activeSource, newest.ID()},
		{"get " + activeSource + "@production", formatModelName(0)},
		{"labels", "production"},
		{"labels " + activeSource + "@production", "passed"},
		{"gate " + activeSource + " " + activeSource, ""},
	} {
		b.measureMedian("evalctl "+command.arguments, func() error { return b.runEvalctl(command.arguments, command.expectedText) })
	}

	b.measureMedian("evalctl push", func() error {
		document, err := b.newImprovedScorecard(activeSource, activeCaseCount).MarshalJSON()
		if err := errors.Join(err, os.WriteFile(filepath.Join(b.workDir, "card.json"), document, 0o600)); err != nil {
			return err
		}
		return b.runEvalctl("push card.json", "is stored")
	})

	labelCount := 0
	b.measureMedian("evalctl promote", func() error {
		labelCount++
		return b.runEvalctl(fmt.Sprintf("promote %s new-%d", activeSource, labelCount), "new label")
	})
}

func (b *benchmark) measureWrites(baseline client.DocumentInfo) {
	for _, push := range []struct {
		row     string
		options client.PushOptions
	}{
		{"client: push", client.PushOptions{}},
		{"client: push a draft", client.PushOptions{Draft: true}},
		{"client: merge", client.PushOptions{Merge: true}},
	} {
		b.measureMedian(push.row, func() error {
			_, err := b.pushScorecard(activeSource, activeCaseCount, push.options)
			return err
		})
	}

	gate := client.GateRequest{Baseline: baseline.ID(), Candidate: activeSource}
	b.measureMedian("client: gate", func() error {
		result, err := b.registry.RunGate(b.ctx, gate)
		return verifyResult(result.Decision.Passed, result.Reasons, err)
	})
	b.measureMedian("client: push and promote", func() error {
		pushed, err := b.pushScorecard(activeSource, activeCaseCount, client.PushOptions{})
		if err != nil {
			return err
		}
		_, err = b.registry.PromoteVersion(b.ctx, activeSource, "staging", client.PromoteRequest{Version: pushed.Version})
		return err
	})
	b.measureMedian("client: release", func() error {
		spec := client.ReleaseSpec{Gates: []client.GateRequest{gate}}
		release, err := b.registry.PutRelease(b.ctx, fmt.Sprint(b.incrementSequence()), spec)
		return verifyResult(release.Status == client.ReleasePassed, release.Status, err)
	})
	b.measureMedian("client: claim", func() error {
		spec := client.ClaimSpec{Scorecard: activeSource, Cases: []string{formatCaseID(0)}}
		_, err := b.registry.PutClaim(b.ctx, fmt.Sprint("new-", b.incrementSequence()), spec)
		return err
	})

	b.measureOnce("claims: check versions/100 claims after a push, cold cache", b.pushAndWaitForClaimChecks)
	b.measureOnce("claims: check versions/100 claims after a push, warm cache", b.pushAndWaitForClaimChecks)
}

func (b *benchmark) pushAndWaitForClaimChecks() error {
	pushed, err := b.pushScorecard(claimedSource, claimedCaseCount, client.PushOptions{})
	if err != nil {
		return err
	}

	// The registry updates claims grouped by baseline, so the last claim of each baseline includes the last one updated.
	lastIndex := b.size.countActiveClaims() - 1
	for offset := range claimBaselineCount {
		if err := b.waitForClaimCheck(formatClaimID(lastIndex-offset), pushed.Version); err != nil {
			return err
		}
	}
	return nil
}

func (b *benchmark) waitForClaimCheck(claimID string, version int) error {
	for {
		claim, err := b.registry.GetClaim(b.ctx, claimID)
		if err != nil || claim.CheckedVersion >= version {
			return verifyResult(claim.Status == client.ClaimHolding && claim.Note == "", claim, err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
