// Gate simulates suites with known pass rates, runs diff.Gate on them, and prints how often it reports a regression,
// next to three reference rules. It exits with status 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"
)

func main() {
	seed := flag.Uint64("seed", 1, "random seed")
	suiteCount := flag.Int("suites", 3000, "number of suites to simulate for each row")
	filter := flag.String("only", "", "run only the rows that contain this text, as in '| typical | 100 |'")
	flag.Parse()
	debug.SetGCPercent(1000) // The live heap is tiny, so the default setting would collect continuously.

	fmt.Println("| Suite | Cases | Trials | History runs | Change | Regressed | Blocked | " +
		"Sign-flip and Poisson | Fisher per case | Unpaired z |")
	fmt.Println("|" + strings.Repeat("---|", 10))
	exitCode := 0
	for _, s := range listScenarios() {
		if !strings.Contains(s.String(), *filter) {
			continue
		}
		rates, err := s.runSimulation(*seed, *suiteCount)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %.1f%% | %.1f%% | %.1f%% | %.1f%% | %.1f%% |\n",
			s, rates.regressed, rates.blocked, rates.twoTests, rates.fisher, rates.unpairedZ)
		if target := s.findMissedTarget(rates); target != "" {
			fmt.Fprintln(os.Stderr, "missed target:", s, target)
			exitCode = 1
		}
	}
	os.Exit(exitCode)
}
