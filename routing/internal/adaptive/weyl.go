package adaptive

import "sync/atomic"

// goldenRatioIncrement is 2^64 divided by the golden ratio.
const goldenRatioIncrement = 0x9e3779b97f4a7c15

// WeylSequence is a low-discrepancy sequence in [0, 1). Unlike random samples, it spaces probes evenly,
// without bursts or long gaps. It is safe for concurrent use.
type WeylSequence struct{ state atomic.Uint64 }

// Seed sets the phase of the sequence, so that routers do not probe in lockstep.
func (s *WeylSequence) Seed(seed uint64) {
	s.state.Store(seed * goldenRatioIncrement)
}

// Next returns the next value of the sequence.
func (s *WeylSequence) Next() float64 {
	return float64(s.state.Add(goldenRatioIncrement)>>11) / (1 << 53)
}
