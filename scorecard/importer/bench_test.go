package importer_test

import (
	"flag"
	"testing"

	"github.com/evalloop/evalloop/internal/testkit/runfiles"
	"github.com/evalloop/evalloop/scorecard/importer"
)

var benchCases = flag.Int("cases", 100_000, "number of cases that the benchmarks import, each with 5 trials")

func BenchmarkImport(b *testing.B) {
	for _, format := range runfiles.Formats {
		b.Run(format.Name, func(b *testing.B) {
			path := must(format.Write(b.TempDir(), runfiles.Run{Cases: *benchCases}))
			b.ReportAllocs()
			for b.Loop() {
				must(importer.ImportFile(path, importer.Options{}))
			}
		})
	}
}
