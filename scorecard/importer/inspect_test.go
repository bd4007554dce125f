package importer_test

import (
	"fmt"
	"strings"
	"testing"
)

func buildInspectHeader(completed int, scores string) string {
	return fmt.Sprintf(`{"status":"success","eval":{"task":"t","model":"m","config":{"epochs":2}},`+
		`"results":{"completed_samples":%d,"scores":[%s]}`, completed, scores)
}

func buildInspectLog(scores string, samples ...string) string {
	return buildInspectHeader(len(samples), scores) + `,"samples":[` + strings.Join(samples, ",") + `]}`
}

func buildSample(epoch int, rest string) string {
	return fmt.Sprintf(`{"id":"a","epoch":%d,"input":"SECRET","target":"SECRET",%s}`, epoch, rest)
}

func buildGrade(value string) string {
	return `"scores":{"match":{"value":` + value + `,"answer":"SECRET"}}`
}

const accuracyEntry = `{"name":"match","scorer":"match","scored_samples":1,` +
	`"metrics":{"accuracy":{"value":0.5},"stderr":{"value":0.1},"std":{"value":1}}}`

func TestImportInspect_ConvertsScorersAndSamples(t *testing.T) {
	const totals = "m t accuracy match 0.5 ±0.1 up 1; "
	const fromCache = `,"model_usage":{},"events":[{"event":"model","cache":"read"}]`
	buildMeanEntry := func(scorer string) string {
		return fmt.Sprintf(`{"name":%q,"scorer":%[1]q,"scored_samples":1,"metrics":{"mean":{"value":0.5}}}`, scorer)
	}
	twoScorers := buildInspectLog(buildMeanEntry("f1")+","+buildMeanEntry("drift"),
		buildSample(1, `"scores":{"f1":{"value":1},"drift":{"value":"0.5"}}`))
	runImportCases(t, []importCase{
		{name: "grades", file: buildInspectLog(accuracyEntry, buildSample(2, buildGrade(`"P"`)),
			buildSample(1, buildGrade(`"Yes"`)), buildSample(3, buildGrade(`"N"`))),
			expected: totals + "m t pass_rate 0.333333 up 1; " +
				"- m a 1 pass {accuracy 1}; - m a 2 fail {accuracy 0.5}; - m a 3 fail {accuracy 0}"},
		{name: "error and NaN are unmeasured", file: buildInspectLog(accuracyEntry, buildSample(1, buildGrade(`"C"`)),
			buildSample(2, buildGrade(`"I"`)+`,"error":{"message":"down"}`), buildSample(3, buildGrade("NaN"))),
			expected:     totals + "m t pass_rate 1 up 1; - m a 1 pass {accuracy 1}; - m a 2 unmeasured; - m a 3 unmeasured",
			expectedNote: "unmeasured: 2 of 3"},
		{name: "cached response", file: buildInspectLog(accuracyEntry, buildSample(1, buildGrade(`"C"`)),
			buildSample(2, buildGrade(`"C"`)+fromCache)),
			expected: totals + "m t pass_rate 1 up 1; - m a 1 pass {accuracy 1}", expectedNote: "cached"},
		{name: "cached response in zip", file: buildZip("header.json", buildInspectHeader(2, accuracyEntry)+"}",
			"samples/a_epoch_2.json", buildSample(2, buildGrade(`"C"`)+fromCache),
			"summaries.json", "["+buildSample(1, buildGrade(`"C"`))+","+buildSample(2, buildGrade(`"C"`)+`,"model_usage":{}`)+"]"),
			expected: totals + "m t pass_rate 1 up 1; - m a 1 pass {accuracy 1}"},
		{name: "retried sample", file: buildInspectLog(accuracyEntry, buildSample(1, `"error":"down"`),
			buildSample(1, buildGrade("true"))),
			expected: totals + "m t pass_rate 1 up 1; - m a 1 pass {accuracy 1}"},
		{name: "object-valued score",
			file: buildInspectLog(`{"name":"tone","scorer":"s","scored_samples":1,"metrics":{"mean":{"value":1}}}`,
				buildSample(1, `"scores":{"s":{"value":{"tone":"C"}}}`)),
			expected: "m t mean s/tone 1 up 1; m t pass_rate 1 up 1; - m a 1 pass {mean 1}"},
		{name: "scorer of unknown direction", file: twoScorers, expectedError: "--lower-is-better"},
		{name: "scorers with opposite directions", file: twoScorers, flags: "--lower-is-better drift",
			expected: "m t mean f1 0.5 up 1; m t mean,drift drift 0.5 down 1; - m a 1 {mean 1} {mean,drift 0.5}"},
		{name: "samples are missing", file: buildInspectHeader(2, accuracyEntry) + `,"samples":[` + buildSample(1,
			buildGrade("1")) + "]}", expected: strings.TrimSuffix(totals, "; "), expectedNote: "1 of the run's 2"},
		{name: "failed", file: `{"status":"error","eval":{}}`, expectedError: `status is "error"`},
		{name: "still running", file: buildZip("_journal/start.json", "{}"), expectedError: "has not finished"},
	})
}

func TestImportInspect_DigestDependsOnlyOnCaseContent(t *testing.T) {
	importDigest := func(content string) string {
		fullSample := `{"id":1,"epoch":1,` + content + "," + buildGrade(`"C"`) + "}"
		zipped := mustImport(buildZip("header.json", buildInspectHeader(1, accuracyEntry)+"}", "samples/1_epoch_1.json", fullSample,
			"summaries.json", `[{"id":1,"epoch":1,"input":"... (content truncated)",`+buildGrade(`"C"`)+"}]"))
		if plain := mustImport(buildInspectLog(accuracyEntry, fullSample)); plain.Cases[0].Digest != zipped.Cases[0].Digest {
			t.Errorf("sample %s has different digests in JSON and in a zip", content)
		}
		return zipped.Cases[0].Digest
	}
	original := importDigest(`"input":[{"id":"x","role":"user","content":"é?"}],"choices":["2","3"],"target":"A"`)
	for content, same := range map[string]bool{
		`"input":[{"content": "\u00e9?", "id":"y", "role":"user"}],"choices":["3","2"],"target":"B","messages":["a new prompt"]`: true,
		`"input":[{"role":"user","content":"é!"}],"choices":["2","3"],"target":"A"`:                                              false,
		`"input":[{"role":"user","content":"é?"}],"choices":["2","4"],"target":"A"`:                                              false,
		`"input":[{"role":"user","content":"é?"}],"choices":["2","3"],"target":"B"`:                                              false,
	} {
		if (importDigest(content) == original) != same {
			t.Errorf("sample %s: expected digest equality to be %v", content, same)
		}
	}
}

func TestImportInspect_LargeArchiveLoadsUnindexedSample(t *testing.T) {
	const cases = 1500
	var members, summaries []string
	for id := range cases {
		summary := fmt.Sprintf(`{"id":%d,"epoch":1,"input":"whole",%s}`, id, buildGrade(`"C"`))
		members = append(members, fmt.Sprintf("samples/%d_epoch_1.json", id), summary)
		summaries = append(summaries, summary)
	}
	summaries[cases-1] = strings.Replace(summaries[cases-1], "whole", "wh (content truncated)", 1)
	trials := mustImport(buildZip(append(members, "summaries.json", "["+strings.Join(summaries, ",")+"]", "header.json",
		buildInspectHeader(cases, accuracyEntry)+"}")...)).Cases
	if trials[cases-1].Digest != trials[0].Digest {
		t.Error("the last digest was computed from the summary's truncated input, expected the full sample's")
	}
}
