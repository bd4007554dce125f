// Package lmeval imports the results files of lm-evaluation-harness, and the samples files next to them.
package lmeval

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// Name is the format's name.
const Name = "lm-eval"

// ResultsFormat implements importer.Format for results_TIME.json.
type ResultsFormat struct{ options builder.Options }

// NewResultsFormat returns a ResultsFormat for one import.
func NewResultsFormat(options builder.Options) *ResultsFormat {
	return &ResultsFormat{options: options}
}

// Name returns the value of Result.Format.
func (*ResultsFormat) Name() string { return Name }

// Detect accepts a JSON object with a "results" object and the harness's version or config members.
func (*ResultsFormat) Detect(file *input.File) bool {
	outline := file.Outline
	return outline.IsOnlyValue && outline.Members["results"].IsObject() &&
		(outline.HasMember("versions") || outline.HasMember("configs") || outline.HasMember("config"))
}

// Import adds each task's scores, and its samples if they are next to the file.
func (f *ResultsFormat) Import(file *input.File) (builder.Result, error) {
	members := file.Outline.Members
	b := builder.New(Name, f.options)
	if seconds := members["date"].Int(); seconds > 0 {
		b.Date = schema.NewTimestamp(time.Unix(seconds, 0))
	}

	model := findModelName(members)
	groups := members["groups"].Map()
	subtasks := members["group_subtasks"].Map()
	sampleCounts := members["n-samples"].Map()
	directions := members["higher_is_better"].Map()

	var skippedGroups, tasksWithoutN []string
	for name, entry := range members["results"].ForEach {
		task := name.Str
		if !sampleCounts[task].Exists() && (groups[task].Exists() || len(subtasks[task].Array()) > 0) {
			skippedGroups = append(skippedGroups, task)
			continue
		}
		n := max(0, int(sampleCounts[task].Get("effective").Int()))
		if n == 0 {
			tasksWithoutN = append(tasksWithoutN, task)
		}
		declareDirections(b, directions[task])

		start := len(b.Scores)
		addTaskScores(b, scorecard.Score{Model: model, Task: task, N: n}, entry)
		if path := findSamplesFile(file.Path, task); path != "" && len(b.Scores) > start {
			if err := addSamples(b, path, b.Scores[start:]); err != nil {
				return builder.Result{}, fmt.Errorf("reading samples: %w", input.WrapWithPath(path, err))
			}
		}
	}

	if len(skippedGroups) > 0 {
		b.AddNote("omitted groups, which would count their tasks twice: %s", strutil.FormatList(skippedGroups))
	}
	if len(tasksWithoutN) > 0 {
		b.AddNote("n is 0, so ranking ignores the scores, for tasks without n-samples: %s", strutil.FormatList(tasksWithoutN))
	}
	return b.Build()
}

func declareDirections(b *builder.Builder, directions gjson.Result) {
	for metric, higherIsBetter := range directions.ForEach {
		if higherIsBetter.IsBool() {
			b.DeclareDirection(metric.Str, "", higherIsBetter.Bool())
		}
	}
}

// addTaskScores adds a score for each key of entry, which is "metric,filter" or, in older versions, "metric".
func addTaskScores(b *builder.Builder, template scorecard.Score, entry gjson.Result) {
	values := entry.Map()
	// If any key has a filter, the keys without one are labels or counts.
	usesFilters := false
	for key := range values {
		usesFilters = usesFilters || strings.Contains(key, ",")
	}

	for key, value := range entry.ForEach {
		metric, filter, hasFilter := strings.Cut(key.Str, ",")
		if usesFilters != hasFilter || strings.HasSuffix(metric, "_stderr") || metric == "alias" {
			continue
		}
		score := template
		score.Metric = metric
		score.Slice = convertFilterToSlice(filter)
		score.Value = input.GetNumberOrNaN(value)
		score.Stderr = new(input.GetNumberOrNaN(values[builder.QualifyMetric(metric+"_stderr", filter)]))
		b.AddScore(score)
	}
}

func convertFilterToSlice(filter string) string {
	if filter == "none" {
		return ""
	}
	return filter
}

// modelArgumentKeys are the keys of model_args that can name the model, in priority order.
var modelArgumentKeys = []string{"peft", "delta", "pretrained", "model", "path", "engine"}

// findModelName returns the model name from the results file's members. It never returns all of model_args, which may
// contain an API key.
func findModelName(members map[string]gjson.Result) string {
	if name := members["model_name"].Str; name != "" && !strings.HasPrefix(name, "{") {
		return name
	}

	config := members["config"]
	arguments := config.Get("model_args")
	for _, key := range modelArgumentKeys {
		if name := arguments.Get(key).Str; arguments.IsObject() && name != "" {
			return name
		}
		if match := regexp.MustCompile(`(?:^|,)\s*` + key + `=([^,]+)`).FindStringSubmatch(arguments.Str); match != nil {
			return match[1]
		}
	}
	return cmp.Or(config.Get("model_name").Str, config.Get("model").Str)
}
