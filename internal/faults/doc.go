// Package faults holds the fault-injection tests, which kill real processes, partition their network and fill their
// disks under load. With -short, it skips every test. docs/operations.md describes the suite and the flag -long.
package faults
