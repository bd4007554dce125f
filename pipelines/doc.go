// Package pipelines runs evaluations. A run takes a dataset, a harness and judges, and produces a scorecard with a
// manifest of their digests.
//
// ParseRequest parses a request, Prepare resolves and validates it, and Plan.Run executes it.
package pipelines
