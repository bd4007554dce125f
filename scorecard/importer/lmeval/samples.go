package lmeval

import (
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

// samplesReader reads one task's samples file, which has one row for each document and filter.
type samplesReader struct {
	// scores are the task's scores from the results file. filters and metrics are their distinct slices and metrics.
	scores           []scorecard.Score
	filters, metrics []string

	docIDs intern.Interner[string]
	// digests and rowCounts have one element for each document.
	digests   []string
	rowCounts []int
	// values[doc*len(scores)+i] is the document's value for scores[i], or NaN.
	values []float64

	// These fields hold the current row. metricValues is parallel to metrics.
	docID, doc, target, filter gjson.Result
	metricValues               []gjson.Result
}

// addSamples adds the samples at path as trials, if they are complete and at least one of scores is their mean.
func addSamples(b *builder.Builder, path string, scores []scorecard.Score) error {
	file, err := input.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	var samples *samplesReader
	err = file.StreamJSON(func(decoder *input.Decoder) error {
		samples = newSamplesReader(scores)
		return samples.readRows(decoder)
	})
	if err != nil {
		return err
	}

	task, n := scores[0].Task, scores[0].N
	if len(samples.digests) != n {
		b.AddNote("%s contains %d samples, but the run had %d; imported only the aggregate scores of %s",
			filepath.Base(path), len(samples.digests), n, task)
	} else if meanIndexes := samples.findMeanScores(); len(meanIndexes) == 0 {
		b.AddNote("no score of %s is the mean of the values in %s; imported only the aggregate scores", task, filepath.Base(path))
	} else {
		samples.addTrials(b, meanIndexes)
	}
	return nil
}

func newSamplesReader(scores []scorecard.Score) *samplesReader {
	r := &samplesReader{scores: scores}
	for _, score := range scores {
		if !slices.Contains(r.filters, score.Slice) {
			r.filters = append(r.filters, score.Slice)
		}
		if !slices.Contains(r.metrics, score.Metric) {
			r.metrics = append(r.metrics, score.Metric)
		}
	}
	r.metricValues = make([]gjson.Result, len(r.metrics))
	return r
}

func (r *samplesReader) readRows(decoder *input.Decoder) error {
	for {
		r.docID, r.doc, r.target, r.filter = gjson.Result{}, gjson.Result{}, gjson.Result{}, gjson.Result{}
		clear(r.metricValues)
		if err := decoder.ReadMembers(r.findField); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r.storeRow()
	}
}

func (r *samplesReader) findField(key string) *gjson.Result {
	switch key {
	case "doc_id":
		return &r.docID
	case "doc":
		return &r.doc
	case "target":
		return &r.target
	case "filter":
		return &r.filter
	}
	if index := slices.Index(r.metrics, key); index >= 0 {
		return &r.metricValues[index]
	}
	return nil
}

func (r *samplesReader) storeRow() {
	docIndex, seen := r.docIDs.Find(r.docID.String())
	if !seen {
		docIndex = r.addDocument()
	}

	slice := convertFilterToSlice(r.filter.Str)
	// Older versions omit "filter", but write a document's rows in filter order.
	if !r.filter.Exists() {
		slice = r.filters[r.rowCounts[docIndex]%len(r.filters)]
	}
	r.rowCounts[docIndex]++

	for i := range r.scores {
		if r.scores[i].Slice != slice {
			continue
		}
		value := &r.metricValues[slices.Index(r.metrics, r.scores[i].Metric)]
		if value.Type == gjson.Number || value.IsBool() {
			r.values[docIndex*len(r.scores)+i] = value.Float()
		}
	}
}

func (r *samplesReader) addDocument() (docIndex int) {
	// Some versions write the target as a string, so the digest always uses its string form.
	digest := builder.ComputeDigest(builder.CanonicalizeJSON(r.doc.Raw), builder.QuoteJSON(r.target.String()))
	r.digests = intern.AppendDoubling(r.digests, digest)
	r.rowCounts = intern.AppendDoubling(r.rowCounts, 0)
	for range r.scores {
		r.values = intern.AppendDoubling(r.values, math.NaN())
	}
	return r.docIDs.Add(strings.Clone(r.docID.String()))
}

// findMeanScores returns the indexes of the scores that equal the mean of their samples' values. Others do not: under
// "perplexity", for example, a sample has a log-likelihood, whose direction is the opposite.
func (r *samplesReader) findMeanScores() (indexes []int) {
	for i, score := range r.scores {
		sum := 0.0
		for docIndex := range r.digests {
			sum += r.values[docIndex*len(r.scores)+i]
		}
		if math.Abs(sum/float64(len(r.digests))-score.Value) <= 1e-6*max(1, math.Abs(score.Value)) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// addTrials adds one trial for each document, with its values for the scores at scoreIndexes.
func (r *samplesReader) addTrials(b *builder.Builder, scoreIndexes []int) {
	trialScores := make(scorecard.CaseScores, len(scoreIndexes))
	verdictMetric := ""
	for i, scoreIndex := range scoreIndexes {
		score := r.scores[scoreIndex]
		trialScores[i].Metric = score.Metric
		if score.Slice != r.filters[0] {
			trialScores[i].Metric = builder.QualifyMetric(score.Metric, score.Slice)
		}
		if verdictMetric == "" && b.IsPassFailMetric(score.Metric) {
			verdictMetric = trialScores[i].Metric
		}
	}

	start := len(b.Trials)
	trial := scorecard.Case{Model: r.scores[0].Model, Task: r.scores[0].Task, Trial: 1, Scores: trialScores}
	for docIndex, digest := range r.digests {
		for i, scoreIndex := range scoreIndexes {
			trialScores[i].Value = r.values[docIndex*len(r.scores)+scoreIndex]
		}
		trial.ID = r.docIDs.GetKey(docIndex)
		trial.Digest = digest
		b.AddTrial(trial, false)
	}
	builder.AssignVerdicts(b.Trials[start:], verdictMetric, false)
}
