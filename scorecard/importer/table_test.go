package importer_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/scorecard/importer"
)

func TestImportTable_ScoreLayoutsAreImportedOrRejected(t *testing.T) {
	runImportCases(t, []importCase{
		{name: "long format",
			file:     "Model,Task,Metric,Value,Higher is better,N,Language,Slice,Std Error\nm,t,drift,2,FALSE,\"1,200\",yo,avg,0.5\n",
			expected: "m t drift yo avg 2 ±0.5 down 1200"},
		{name: "column per metric", file: ",acc,wer,acc_stderr,n,avg_length\nm,85%,0.2,0.01,9,70\nk,n/a,0.3,,9,80\nAverage,1,1,1,1,1\n",
			expected:     "m default acc 0.85 ±0.01 up 9; m default wer 0.2 down 9; k default wer 0.3 down 9",
			expectedNote: "avg_length"},
		{name: "column per model", file: "task,metric,m,k\nt,f1,0.5,0.6\n", expected: "m t f1 0.5 up 0; k t f1 0.6 up 0",
			expectedNote: "n is 0"},
		{name: "column per task", file: "model,sums,code\nm,0.5,0.6\n", flags: "--metric-name acc",
			expected: "m sums acc 0.5 up 0; m code acc 0.6 up 0"},
		{name: "id with n is not a case", file: "id,model,acc,n\n1,m,0.5,9\n", flags: "--task-name t --model-name k",
			expected: "k t acc 0.5 up 9"},
		{name: "one JSON line", file: `{"model":"m","metric":"acc","score":0.5,"n":9}`, expected: "m default acc 0.5 up 9"},
		{name: "duplicate key in first line", file: `{"model":"m","acc":0.5,"acc":0.9}`,
			expectedError: `line 1 has the duplicate key "acc"`},
		{name: "duplicate key in later line",
			file:          "{\"model\":\"m\",\"acc\":1}\n{\"model\":\"k\",\"acc\":0,\"acc\":1}\n",
			expectedError: `line 2 has the duplicate key "acc"`},
		{name: "duplicate key in scores", file: `{"id":"a","scores":{"f1":0.5,"f1":0.9}}`,
			expectedError: `line 1 has the duplicate key "f1" in "scores"`},
		{name: "1,000 is not a verdict", file: "model,ms\nm,\"1,000\"\nk,2.5\n",
			expected: "m default ms 1000 down 0; k default ms 2.5 down 0"},
		{name: "empty task under merged cell", file: "task,model,acc\nt,m,0.5\n,k,0.6\n", expectedError: "line 3 has no task"},
		{name: "trials without ids", file: "model,trial,passed,f1\nm,1,true,0.5\nm,1,false,0.2\n",
			expectedError: "no column identifies the cases"},
		{name: "verdicts with exponents", file: "id,m,k\na,1.00E+00,0.000000000000e+00\n",
			expected: "m default pass_rate 1 up 1; k default pass_rate 0 up 1; - m a 1 pass; - k a 1 fail"},
		{name: "trial with missing score", file: "id,passed,f1\na,1,NaN\nb,1,0.5\n",
			expected:     "default default pass_rate 1 up 2; default default f1 0.5 up 1; - default a 1 pass; - default b 1 pass {f1 0.5}",
			expectedNote: "omitted cells without a result: 1"},
		{name: "unknown direction", file: "model,drift\nm,2\n",
			expectedError: "drift; list each in --higher-is-better or --lower-is-better"},
		{name: "wildcard direction flag", file: "model,drift,acc\nm,2,1\n", flags: "--lower-is-better *",
			expected: "m default drift 2 down 0; m default acc 1 up 0"},
		{name: "conflicting direction flags", file: "model,drift\nm,2\n",
			flags: "--lower-is-better drift --higher-is-better drift", expectedError: "both list"},
		{name: "ambiguous separator", file: "model;ms\nm;1.234\n",
			expectedError: "line 2, column \"ms\": \"1.234\" has an ambiguous decimal or thousands separator; set --decimal"},
		{name: "separator from flag", file: "model;ms\nm;1.234\n", flags: "--decimal comma", expected: "m default ms 1234 down 0"},
		{name: "separator from another cell", file: "model;ms\nm;1,234\nk;0,5\n",
			expected: "m default ms 1.234 down 0; k default ms 0.5 down 0"},
		{name: "mixed percent signs", file: "model,acc\nm,85%\nk,90\n", expectedError: "has no percent sign"},
		{name: "typo in number", file: "model,acc\nm,0.5\nk,0.5x\n", expectedError: `line 3, column "acc": "0.5x" is not a number`},
		{name: "not finite", file: "model,loss\nm,inf\n", expectedError: "no finite score"},
		{name: "duplicate score", file: "model,acc\nm,0.5\nM,0.6\n", expectedError: "duplicate score"},
		{name: "model name with two models", file: "model,acc\nm,0.5\nk,0.6\n", flags: "--model-name x",
			expectedError: "contains 2 models"},
		{name: "ambiguous first column", file: "Ticket,acc\nT-1,0.5\nT-2,0.6\n",
			expectedError: `--column "Ticket=model" or --column "Ticket=id"`},
		{name: "unknown role", file: "model,acc\nm,1\n", flags: "--column acc=thing", expectedError: "valid roles: model,"},
		{name: "ambiguous date order", file: "model,acc,date\nm,1,01/02/2026\n", expectedError: "--date-order"},
		{name: "future date", file: "model,acc,date\nm,1,2027-01-01\n", expectedError: "future"},
	})
}

func TestImportTable_CaseLayoutsAreImportedOrRejected(t *testing.T) {
	const failuresWithErrors = "id,passed,error\na,1,\nb,0,expected 4\n"
	runImportCases(t, []importCase{
		{name: "long format", file: "model,id,trial,verdict,f1,answer\nm,a,2,FAIL,0.5,7\nm,a,1,pass,1,8\nm,b,1,,,\n",
			expected: "m default pass_rate 0.5 up 1; m default f1 0.75 up 1; " +
				"- m a 1 pass {f1 1}; - m a 2 fail {f1 0.5}; - m b 1 unmeasured"},
		{name: "row per metric", file: "model,id,metric,value\nm,a,acc,1\nm,a,wer,0.5\nm,a,acc,0\nm,a,wer,1.5\n",
			expected: "m default pass_rate 0.5 up 1; m default acc 0.5 up 1; m default wer 1 down 1; " +
				"- m a 1 pass {acc 1} {wer 0.5}; - m a 2 fail {acc 0} {wer 1.5}"},
		{name: "column per model", file: "Question,topic,m,k\n1,sums,1.00,FALSE\n2,sums,,TRUE\n",
			expected: "m default pass_rate 1 up 1; k default pass_rate 0.5 up 2; " +
				"- m 1 1 pass; - k 1 1 fail; - m 2 1 unmeasured; - k 2 1 pass"},
		{name: "ambiguous headers", file: "id,m,k\na,0.5,0.7\n",
			expectedError: "--metric-name NAME if they are models, --model-name NAME"},
		{name: "model headers from flag", file: "id,m,k\na,0.5,0.7\n", flags: "--metric-name f1",
			expected: "m default f1 0.5 up 1; k default f1 0.7 up 1; - m a 1 {f1 0.5}; - k a 1 {f1 0.7}"},
		{name: "metric headers from flag", file: "id,tone\na,0.5\n", flags: "--model-name m --higher-is-better tone",
			expected: "m default tone 0.5 up 1; - m a 1 {tone 0.5}"},
		{name: "JSON Lines from Python",
			file:     `{"model":"m","id":1,"scores":{"f1":0.5}}` + "\n" + `{"model":"m","id":2,"scores":{"f1":NaN}}`,
			expected: "m default f1 0.5 up 1; - m 1 1 {f1 0.5}; - m 2 1 unmeasured"},
		{name: "errored trial is unmeasured", file: "model,id,score,error\nm,a,1,\nm,a,0,timeout\n",
			expected: "m default pass_rate 1 up 1; m default score 1 up 1; - m a 1 pass {score 1}; - m a 2 unmeasured"},
		{name: "error on every failure", file: failuresWithErrors, expectedError: `--column "error=ignore"`},
		{name: "ignored error column", file: failuresWithErrors, flags: "--column error=ignore",
			expected: "default default pass_rate 0.5 up 2; - default a 1 pass; - default b 1 fail"},
		{name: "cached", file: "model,id,pass,cached\nm,a,1,false\nm,a,1,true\n",
			expected: "m default pass_rate 1 up 1; - m a 1 pass"},
		{name: "languages", file: "model,lang,id,pass\nm,yo,1,1\nm,ha,1,0\n",
			expected: "m default pass_rate 0.5 up 2; - m yo/1 1 pass; - m ha/1 1 fail"},
		{name: "dotted trials", file: "id,m\n1,1\n1.1,0\n",
			expected: "m default pass_rate 0.5 up 1; - m 1 1 pass; - m 1 2 fail", expectedNote: "--dotted-ids"},
		{name: "dotted cases", file: "id,m\n1,1\n1.1,0\n", flags: "--dotted-ids cases",
			expected: "m default pass_rate 0.5 up 2; - m 1 1 pass; - m 1.1 1 fail"},
		{name: "hierarchical ids", file: "id,m\n1.1,1\n1.10,0\n",
			expected: "m default pass_rate 0.5 up 2; - m 1.1 1 pass; - m 1.10 1 fail"},
		{name: "ids equal after normalization", file: "id,m\ncaf\u00e9 1,1\ncafe\u0301\u00a01,0\n",
			expected: "m default pass_rate 0.5 up 1; - m café 1 1 pass; - m café 1 2 fail"},
		{name: "column distinguishes repeats", file: "id,variant,pass\na,old,1\na,new,0\nb,old,1\nb,new,1\n",
			expectedError: `--column "variant=model"`},
		{name: "model name contains seed", file: "id,seed,Seed-1.6\na,1,1\n",
			expected: "Seed-1.6 default pass_rate 1 up 1; - Seed-1.6 a 1 pass"},
		{name: "duplicate trial", file: "id,trial,pass\na,1,1\na,1,0\n", expectedError: "duplicate trial"},
		{name: "id with two inputs", file: "id,input,pass\na,x,1\na,y,0\n", expectedError: "different content"},
		{name: "invalid verdict", file: "id,pass\na,1\nb,maybe\n", expectedError: `"maybe" is neither pass nor fail`},
		{name: "failed header is a metric", file: "id,failed\na,1\n",
			expected: "default default failed 1 down 1; - default a 1 {failed 1}"},
		{name: "predicate header is not a model", file: "id,is_biased\na,1\n", expectedError: "could be models or metrics"},
		{name: "status with latency is verdict", file: "id,status,latency\na,failure,2\n",
			expected: "default default pass_rate 0 up 1; default default latency 2 down 1; - default a 1 fail {latency 2}"},
		{name: "status with score is ignored", file: "id,status,f1\na,success,0.5\n",
			expected: "default default f1 0.5 up 1; - default a 1 {f1 0.5}"},
		{name: "OK result", file: "Test,Result\na,OK\n", expected: "default default pass_rate 1 up 1; - default a 1 pass"},
		{name: "label as verdict", file: "id,label\na,fail\n", expected: "default default pass_rate 0 up 1; - default a 1 fail"},
		{name: "unknown grade", file: "id,grade,cost\na,good,2\n", expectedError: `"good" is neither pass nor fail`},
		{name: "case id sum is not a total", file: "id,pass\na,1\nsum,0\nTotal,1\n",
			expected: "default default pass_rate 0.5 up 2; - default a 1 pass; - default sum 1 fail"},
		{name: "no id", file: "model,verdict\nm,pass\n", expectedError: "--column HEADER=id"},
	})
}

func TestImportTable_ParsesCommonDateFormats(t *testing.T) {
	for expected, inputs := range map[string]string{
		"2026-10-08":           "2026-10-08|2026/10/8|20261008|08.10.2026|8 Oct 2026|Thu, 8th October 2026|Oct 8, 2026|8-Oct-26|46303",
		"2026-10-28":           "28/10/2026|10/28/26",
		"2026-10-08T15:30:00Z": "2026-10-08 15:30|Oct 8, 2026 3:30 PM|08.10.2026 15:30:00|1791473400|1791473400000",
	} {
		for input := range strings.SplitSeq(inputs, "|") {
			if actual := mustImport("model\tacc\tdate\nm\t1\t" + input).Scores[0].MeasuredAt.String(); actual != expected {
				t.Errorf("date %q = %s, expected %s", input, actual, expected)
			}
		}
	}
	for order, expected := range map[string]string{"dmy": "2026-02-01", "mdy": "2026-01-02"} {
		result := must(importer.ImportBytes("", []byte("model,acc,date\nm,1,1/2/2026"), parseOptions("--date-order "+order)))
		if actual := result.Scorecard.GeneratedAt; actual.String() != expected {
			t.Errorf("--date-order %s: date = %s, expected %s", order, actual, expected)
		}
	}
}

func TestImportTable_SpreadsheetExportEqualsPlainCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain, exported := "model,id,passed,f1\n", "Résultats;;;;\r\n;;;;\r\nModel;ID;;Passed;f1\r\n"
		for i, hundredths := range rapid.SliceOfN(rapid.IntRange(0, 10_000), 1, 20).Draw(t, "scores") {
			passed := strconv.FormatBool(hundredths%2 == 0)
			plain += fmt.Sprintf("café,%d,%s,%v\n", i/2, passed, float64(hundredths)/10_000)
			exported += fmt.Sprintf("café;%d;;%s;%d,%02d %%\r\n", i/2, strings.ToUpper(passed), hundredths/100, hundredths%100)
		}
		if diff := cmp.Diff(mustImport(plain), mustImport(exported)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestImportTable_DocumentedExamplesReturnExpectedScores(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/importing.md")))
	tables := regexp.MustCompile("(?s)```csv\n(.*?)```").FindAllStringSubmatch(page, -1)
	for i, expected := range []string{"acme/small translate chrf++ yo 20.5 up 100",
		"acme/large default pass_rate 0.5 up 1", "acme/small default pass_rate 0.5 up 2"} {
		if actual := summarizeScorecard(mustImport(tables[i][1])); actual[0] != expected {
			t.Errorf("table %d: summary = %q, expected the first line %q", i+1, actual, expected)
		}
	}
}
