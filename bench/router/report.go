package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// printResults prints each gateway's throughput, in absolute terms and relative to results[0].
func printResults(out io.Writer, load workload, results []*gatewayResult, router *gateway) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "gateway\tresponses/s (min to max)\tratio to %s\tCPU µs/response\tpeak RSS MiB\tvalid\tinvalid\n",
		results[0].name)
	baselineThroughput := computeMedian(results[0].throughputs)
	var routerThroughput, fastestThroughput float64
	var fastestCompetitor *gateway
	var skipped []*gatewayResult
	for _, result := range results {
		if result.skipReason != nil {
			skipped = append(skipped, result)
			continue
		}
		usageColumns := "\t"
		if result.pid != 0 {
			usageColumns = fmt.Sprintf("%.0f\t%.0f", computeMedian(result.cpuMicros), result.peakMiB)
		}
		throughput := computeMedian(result.throughputs)
		fmt.Fprintf(table, "%s\t%s\t%.3f\t%s\t%d\t%d\n", result.name, formatMedianAndRange(result.throughputs),
			throughput/baselineThroughput, usageColumns, result.validCount, result.invalidCount)

		if result.gateway == router {
			routerThroughput = throughput
		} else if result.isCompetitor && throughput > fastestThroughput {
			fastestCompetitor = result.gateway
			fastestThroughput = throughput
		}
	}

	if fastestCompetitor != nil {
		fmt.Fprintf(table, "Evalloop's throughput is %.2f times that of %s, the fastest other gateway.\n",
			routerThroughput/fastestThroughput, fastestCompetitor.name)
	}
	if load.target != "" {
		fmt.Fprintf(table, "Target: %s.\n", load.target)
	}
	err := table.Flush()
	for _, result := range skipped {
		fmt.Fprintf(out, "%s was skipped: %v\n", result.name, result.skipReason)
	}
	return err
}

func printStartupTimes(out io.Writer, gateways []*gateway, startupTimes map[*gateway][]float64) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "gateway\tstartup time in ms (min to max)")
	for _, gateway := range gateways {
		if times := startupTimes[gateway]; times != nil {
			fmt.Fprintf(table, "%s\t%s\n", gateway.name, formatMedianAndRange(times))
		}
	}
	return table.Flush()
}

// computeMedian returns the median of values, or 0 if values is empty.
func computeMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func formatMedianAndRange(values []float64) string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", computeMedian(values), slices.Min(values), slices.Max(values))
}
