package importer_test

import (
	"testing"

	"github.com/evalloop/evalloop/scorecard/importer"
)

func FuzzBytes(f *testing.F) {
	options := parseOptions("--higher-is-better *")
	for _, seed := range []string{
		buildInspectLog(accuracyEntry, buildSample(1, buildGrade(`"C"`)), buildSample(2, buildGrade("NaN"))),
		buildZip("header.json", buildInspectHeader(1, accuracyEntry)+"}", "samples/a_epoch_1.json",
			buildSample(1, buildGrade("1")), "summaries.json", "["+buildSample(1, buildGrade("1"))+"]"),
		`{"results":{"arc":{"alias":"arc","acc,none":0.5,"acc_stderr,none":0.1}},"n-samples":{"arc":{"original":9,"effective":4}},` +
			`"higher_is_better":{"arc":{"acc":true}},"model_name":"m","config":{"model":"hf"},"date":1700000000.5}`,
		`{"evalId":"e","results":{"version":3,"timestamp":"2026-11-01T10:00:00Z","prompts":[{"label":"p","provider":"m"}],` +
			`"results":[{"provider":{"id":"m"},"prompt":{"label":"p"},"promptIdx":0,"testIdx":0,"success":true,` +
			`"score":1,"namedScores":{"tone":0.5},"testCase":{"description":"a","vars":{"x":1}}}]}}`,
		"model,task,metric,value,n,date\nm,t,accuracy,81.5%,100,2026-11-01\nn,t,accuracy,79%,100,1 Nov 2026\n",
		"model;id;trial;verdict;score\nm;a;1;pass;0,5\nm;a;2;FAIL;1\n",
		`{"model":"m","id":"a","pass":true}` + "\n" + `{"model":"m","id":"b","pass":false}`,
	} {
		if _, err := importer.ImportBytes("file", []byte(seed), options); err != nil {
			f.Fatalf("seed %q is rejected: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if result, err := importer.ImportBytes("file", data, options); err == nil {
			assertRoundTrips(t, result.Scorecard)
		}
	})
}
