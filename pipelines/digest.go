package pipelines

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/scorecard"
)

// Journals store Trial.RequestDigest and Grade.Digest in these formats, where each upper-case part is a short digest:
//
//	INPUT/HARNESS              a harness without a fingerprint
//	INPUT/HARNESS/FINGERPRINT  a harness with a fingerprint
//	INPUT/trace-ANSWER         a trace; ANSWER is empty if the trace has no answer
//	CASE/JUDGE                 a grade
const (
	traceDigestPrefix = "trace-"
	// shortDigestLength is enough hexadecimal digits to detect a change within one run.
	shortDigestLength = 16
)

func shortenDigest(digest string) string {
	return strings.TrimPrefix(digest, document.DigestPrefix)[:shortDigestLength]
}

// computeInputPrefix returns the "INPUT/" part of the RequestDigest of each trial of a case.
func (p *Plan) computeInputPrefix(caseID string) string {
	return shortenDigest(document.ComputeDigest(p.FindCase(caseID).FormatInput())) + "/"
}

func (p *Plan) computeGradeDigest(j resolvedJudge, caseID string) string {
	return shortenDigest(p.caseDigests[p.caseIndexes[caseID]]) + "/" + shortenDigest(j.definition.Digest)
}

// ComputeScoresDigest hashes the scores of card, and the verdicts and scores of its cases. It excludes dates.
func ComputeScoresDigest(card *scorecard.Scorecard) string {
	hash := sha256.New()
	for _, score := range card.Scores {
		fmt.Fprintf(hash, "%q %v %v %d\n", score.Key(), score.Value, score.HigherIsBetter, score.N)
	}

	compareMetrics := func(a, b scorecard.CaseScore) int { return cmp.Compare(a.Metric, b.Metric) }
	for _, c := range card.Cases {
		fmt.Fprintf(hash, "%q %q %q %d %q", c.Model, c.Task, c.ID, c.Trial, c.Verdict)
		for _, score := range slices.SortedFunc(slices.Values(c.Scores), compareMetrics) {
			fmt.Fprintf(hash, " %q %v", score.Metric, score.Value)
		}
		fmt.Fprintln(hash)
	}
	return fmt.Sprintf("%s%x", document.DigestPrefix, hash.Sum(nil))
}
