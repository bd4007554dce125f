package importer_test

import (
	"archive/zip"
	"bytes"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/testkit/runfiles"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

const nativeScorecard = `{"cases":[{"model":"é","task":"t","id":"a\u202e","verdict":"pass"},` +
	`{"model":"é","task":"t","id":"b","scores":{"z":1e-9,"f1":1},"mine":1}],` +
	`"generatedAt":"2026-01-01","schema":"model-scorecard/1","scores":[],"source":"s"}`

// buildZipWithDeclaredSize returns a zip with one small entry whose declared uncompressed size is size.
func buildZipWithDeclaredSize(size uint64) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	must(must(archive.CreateRaw(&zip.FileHeader{Name: "header.json", CompressedSize64: 4,
		UncompressedSize64: size})).Write([]byte("{  }")))
	must(0, archive.Close())
	return file.String()
}

func TestImportBytes_InvalidFileErrorNamesCause(t *testing.T) {
	runImportCases(t, []importCase{
		{name: "empty", file: "", expectedError: "input is empty"},
		{name: "header without rows", file: "model,acc\n", expectedError: "no rows"},
		{name: "prose", file: "Dear all,\nthe run went well\n", expectedError: "format is unknown"},
		{name: "unrelated JSON", file: `{"name": "package", "version": "1.0.0"}`, expectedError: "format is unknown"},
		{name: "JSON syntax error", file: "{\n\"results\": [1,]}", expectedError: "not valid JSON at line 2"},
		{name: "deep JSON", file: `{"results":` + strings.Repeat("[", 1<<20), expectedError: "depth"},
		{name: "binary", file: "\x89PNG\x00\x00", expectedError: "not valid UTF-8"},
		{name: "gzip", file: "\x1f\x8b\x08", expectedError: "gzip"},
		{name: "unrelated zip", file: buildZip("a.txt", ""), expectedError: "no header.json"},
		{name: "xlsx workbook", file: buildZip("xl/workbook.xml", ""), expectedError: "save the sheet as CSV"},
		{name: "zip entry over size limit", file: buildZipWithDeclaredSize(importer.MaxInMemoryBytes + 1),
			expectedError: "exceeds the limit of 1 GiB"},
		{name: "zip entry over declared size", file: buildZipWithDeclaredSize(2), expectedError: "corrupt"},
		{name: "scorecard without schema", file: `{"source":"s","scores":[]}`, expectedError: "schema: is missing"},
		{name: "candidates", file: `{"schema":"model-candidates/1"}`, expectedError: "a list of candidates"},
		{name: "table in Latin-1", file: "id,m\na,1\ncaf\xe9,0\n", expectedError: "line 3 is not valid UTF-8"},
		{name: "scorecard in Latin-1", file: strings.ReplaceAll(nativeScorecard, "é", "\xe9"),
			expectedError: "line 1 is not valid UTF-8"},
		{name: "promptfoo output in Latin-1", file: buildPromptfooOutput(buildRow("\"description\":\"\xe9\"",
			`"success":true`)), expectedError: "is not valid UTF-8"},
	})
}

func TestImportFile_AllFormatsReturnSamePassRate(t *testing.T) {
	run := runfiles.Run{Cases: 20}
	for _, format := range runfiles.Formats {
		name := format.Name
		card := must(importer.ImportFile(must(format.Write(t.TempDir(), run)), parseOptions(""))).Scorecard
		rounds, expected := run.ComputePassRates()
		if name == "lm-eval" {
			expected = rounds[0]
		}
		assertRoundTrips(t, card)
		derived := scorecard.DeriveScores(card.Cases, card.GeneratedAt)[0]
		if derived.Metric != scorecard.PassRate || derived.N != 20 || math.Abs(derived.Value-expected) > 1e-9 {
			t.Errorf("%s: derived score = %+v, expected a pass_rate of %v over 20 cases", name, derived, expected)
		}
		if written := must(schema.Marshal(card)); bytes.Contains(written, []byte("What is")) {
			t.Errorf("%s: scorecard contains a prompt", name)
		}
	}
}

func TestImportBytes_TruncatedToolOutputIsRejected(t *testing.T) {
	for _, name := range []string{"inspect-json", "inspect-eval", "promptfoo", "lm-eval"} {
		content := must(os.ReadFile(must(runfiles.FindFormat(name).Write(t.TempDir(), runfiles.Run{Cases: 2}))))
		for end := 4; end < len(content); end += 7 {
			if _, err := importer.ImportBytes(name, content[:end], parseOptions("")); err == nil ||
				!strings.Contains(err.Error(), "truncated") {
				t.Fatalf("first %d bytes: error = %v, expected it to report truncation", end, err)
			}
		}
	}
}

func TestImportBytes_CorruptFileReturnsErrorOrValidScorecard(t *testing.T) {
	var files []string
	for _, name := range []string{"csv", "jsonl", "inspect-json", "promptfoo", "lm-eval"} {
		files = append(files, string(must(os.ReadFile(must(runfiles.FindFormat(name).Write(t.TempDir(), runfiles.Run{Cases: 1}))))))
	}
	files = append(files, "id,m,k\n1,1,0\n1.1,0,1\n", ",acc,se,n,date\nm,5%,0.1,9,8 Oct 2026\n",
		"model,id,metric,value\nm,a,acc,1\nm,a,f1,0.5\n")
	rapid.Check(t, func(rt *rapid.T) {
		file := rapid.SampledFrom(files).Draw(rt, "file")
		start := rapid.IntRange(0, len(file)).Draw(rt, "start")
		end := min(len(file), start+rapid.IntRange(0, 8).Draw(rt, "length"))
		replacements := []string{"", "-", ",", "\n", "null", "1e999", "{}", "[]", `""`, "-1", "\xff", " "}
		file = file[:start] + rapid.SampledFrom(replacements).Draw(rt, "replacement") + file[end:]
		if result, err := importer.ImportBytes("file", []byte(file), parseOptions("")); err == nil {
			if _, err := scorecard.Parse(must(schema.Marshal(result.Scorecard)), now); err != nil {
				rt.Fatalf("file %q gave an invalid scorecard: %v", file, err)
			}
		}
	})
}

func TestImportBytes_AcceptsJSONWithBOMOrUTF16(t *testing.T) {
	for _, clean := range []string{nativeScorecard, buildPromptfooOutput(buildRow(`"description":"é"`, `"success":true`))} {
		for _, saved := range []string{"\ufeff" + clean + "\r\n",
			must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))} {
			if diff := cmp.Diff(mustImport(clean), mustImport(saved)); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestImportTable_StoresDigestInsteadOfInput(t *testing.T) {
	card := mustImport("prompt,expected,output,m\nWhat is SECRET?,SECRET,SECRET,1\n")
	if written := must(schema.Marshal(card)); bytes.Contains(written, []byte("SECRET")) || card.Cases[0].Digest == "" {
		t.Errorf("scorecard = %s, expected a digest and no input text", written)
	}
}

func TestWriteScorecard_RoundTripsAndEscapesControls(t *testing.T) {
	for _, file := range []string{nativeScorecard, "model,id,pass,f1\nm,\"a\"\"\",1,0.5\nm,b,0,\n", "model,acc\nm,1\n"} {
		card := mustImport(file)
		var written bytes.Buffer
		must(0, importer.WriteScorecard(&written, card))
		if !bytes.Equal(must(schema.Marshal(card)), must(schema.Marshal(mustImport(written.String())))) ||
			strings.Contains(written.String(), "\u202e") {
			t.Errorf("output does not round-trip, or has an unescaped control: %s", &written)
		}
	}
}

func TestCombineScorecards_RejectsConflictingResults(t *testing.T) {
	first := mustImport("id,m\na,1\nb,0\n")
	for file, trials := range map[string]int{"id,k\na,1\n": 3, "id,m\na,1\nb,0\n": 2, "id,m\na,0\nb,1\n": 0,
		"model,pass_rate\nm,0.7\n": 0} {
		both, err := importer.CombineScorecards(first, mustImport(file))
		if (err != nil) != (trials == 0) || err == nil && len(both.Cases) != trials {
			t.Errorf("file %q: result = %+v, error = %v; expected %d trials, or an error for 0", file, both, err, trials)
		}
	}
}
