// Registry benchmarks a registry with many stored versions, through the Go client, HTTP, evalctl and the console.
// Run it from the repository root. Under .ci/with-postgres it uses PostgreSQL, and otherwise SQLite.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
)

var (
	sizesFlag = flag.String("sizes", "10000/10,100000/10,10000/1000,100000/10000",
		"comma-separated database sizes, each as VERSIONS/SOURCES")
	rowFilter   = flag.String("only", "", "measure only the rows whose name matches this `regexp`")
	programsDir = flag.String("programs", "", "`directory` with prebuilt registry and evalctl programs (default: build them)")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	workDir, err := os.MkdirTemp("", "registry-bench")
	if err == nil {
		err = errors.Join(runBenchmarks(ctx, workDir), os.RemoveAll(workDir))
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runBenchmarks(ctx context.Context, workDir string) error {
	rowPattern, err := regexp.Compile(*rowFilter)
	if err != nil {
		return err
	}
	if *programsDir == "" {
		*programsDir = workDir
		build := exec.CommandContext(ctx, "go", "build", "-o", workDir, "./cmd/registry", "./cmd/evalctl")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building registry and evalctl: %w\n%s", err, output)
		}
	}

	results := newResultTable(rowPattern)
	defer fmt.Print(results)
	for sizeText := range strings.SplitSeq(*sizesFlag, ",") {
		size, err := parseDatabaseSize(sizeText)
		if err != nil {
			return err
		}
		results.addColumn(sizeText)
		if err := measureColumn(ctx, workDir, size, results); err != nil {
			return fmt.Errorf("size %s: %w", sizeText, err)
		}
	}
	return results.errs
}

func parseDatabaseSize(text string) (databaseSize, error) {
	var size databaseSize
	_, err := fmt.Sscanf(text, "%d/%d", &size.versionCount, &size.sourceCount)
	if err != nil || size.sourceCount < 1 || size.versionCount < max(1000, 10*size.sourceCount) {
		return size, fmt.Errorf("-sizes: %q must be VERSIONS/SOURCES, with VERSIONS >= 1000 and VERSIONS >= 10 * SOURCES", text)
	}
	return size, nil
}
