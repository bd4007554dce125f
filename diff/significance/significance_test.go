package significance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestStatistics_MatchReferenceValues(t *testing.T) {
	before := []float64{4, 4, 2, 4, 3, 4, 2, 4, 4, 3, 2, 4, 0, 4, 1}
	after := []float64{4, 4, 3, 4, 2, 2, 1, 1, 1, 2, 0, 3, 0, 2, 0}
	for i := range after {
		after[i] = after[i]/4 - before[i]/4
	}
	tango := ComputeTangoInterval(16, 6, 161)
	wilson := ComputeWilsonInterval(Proportion{13, 16})
	newcombe := ComputeNewcombeInterval(Proportion{48, 80}, Proportion{56, 70})
	paired, _ := ComputePairedTInterval([]float64{1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4}) // Student's sleep data
	for name, c := range map[string]struct {
		actual, expected []float64
		tolerance        float64
	}{
		"McNemar": {[]float64{2 * ComputeMcNemarP(16, 6), ComputeMcNemarP(5, 3), ComputeMcNemarP(15, 3),
			ComputeMcNemarP(0, 4)}, []float64{0.052479, 0.363281, 0.003769, 1}, 5e-7},
		"Tango":    {tango[:], []float64{-0.1240, -0.0054}, 5e-5},
		"Wilson":   {wilson[:], []float64{0.5699, 0.9341}, 5e-5},
		"Fisher":   {[]float64{ComputeTwoSidedFisherP(Proportion{0, 16}, Proportion{15, 72})}, []float64{0.06287}, 5e-6},
		"Newcombe": {newcombe[:], []float64{0.0524, 0.3339}, 5e-5},
		"sign-flip": {[]float64{ComputeSignFlipP(after), ComputeSignFlipP(nil), ComputeSignFlipP([]float64{0, 0})},
			[]float64{0.003418, 1, 1}, 5e-7},
		"paired t": {paired[:], []float64{0.7001, 2.4599}, 5e-5},
		"Holm":     {ApplyHolmCorrection([]float64{0.04, 0.01, 0.03, 0.9}), []float64{0.09, 0.04, 0.09, 0.9}, 1e-12},
		"Poisson": {[]float64{ComputePoissonTail(0, 0), ComputePoissonTail(1, 0), ComputePoissonTail(2, 1)},
			[]float64{1, 0, 1 - 2/math.E}, 1e-12},
	} {
		for i, expected := range c.expected {
			if !(math.Abs(c.actual[i]-expected) <= c.tolerance) {
				t.Errorf("%s = %v, expected %v", name, c.actual, c.expected)
			}
		}
	}
}

func TestComputeSignFlipP_MatchesBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		integers := rapid.SliceOfN(rapid.IntRange(-30, 30), 1, 10).Draw(t, "differences")
		unit := rapid.SampledFrom([]float64{1, 0.1, 1.0 / 3, 1e-7, 1e12}).Draw(t, "unit")
		differences := make([]float64, len(integers))
		extremeCount := 0
		for signs := range 1 << len(integers) {
			flipped := 0
			for i, value := range integers {
				differences[i] = float64(value) * unit
				flipped += value * (signs >> i & 1)
			}
			if flipped >= 0 {
				extremeCount++
			}
		}
		expected := float64(extremeCount) / float64(int(1)<<len(integers))
		if actual := ComputeSignFlipP(differences); math.Abs(actual-expected) > 1e-12 {
			t.Fatalf("p = %v, expected %v", actual, expected)
		}
	})
}

func TestComputeSignFlipP_NormalApproximationMatchesExactValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	continuous := make([]float64, maxConvolved)
	for i := range continuous {
		continuous[i] = random.NormFloat64() - 0.06
	}
	convolved := ComputeSignFlipP(continuous)
	normal := ComputeSignFlipP(append(continuous, 1e-6))
	if math.Abs(convolved/normal-1) > 0.1 {
		t.Errorf("convolved p = %v, normal approximation = %v; expected a difference under 10%%", convolved, normal)
	}

	const broke, fixed = 3*maxConvolved/2 + 50, 3*maxConvolved/2 - 50
	signs := slices.Concat(slices.Repeat([]float64{-1}, broke), slices.Repeat([]float64{1}, fixed))
	if actual, expected := ComputeSignFlipP(signs), ComputeMcNemarP(broke, fixed); math.Abs(actual/expected-1) > 0.01 {
		t.Errorf("p = %v, expected %v", actual, expected)
	}
}

func TestComputeFisherP_EqualsSumOfTableProbabilities(t *testing.T) {
	proportion := rapid.Custom(func(t *rapid.T) Proportion {
		n := rapid.IntRange(1, 300).Draw(t, "n")
		return Proportion{rapid.IntRange(0, n).Draw(t, "count"), n}
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := proportion.Draw(t, "before"), proportion.Draw(t, "after")
		expected := 0.0
		for moved := range min(after.Count, before.N-before.Count) + 1 {
			expected += computeTableProbability(Proportion{before.Count + moved, before.N},
				Proportion{after.Count - moved, after.N})
		}
		actual := ComputeFisherP(before, after)
		stratified := ComputeStratifiedFisherP([][2]Proportion{{before, after}})
		if math.Abs(actual-expected) > 1e-9 || math.Abs(stratified-expected) > 1e-9 {
			t.Fatalf("Fisher p = %v, stratified p = %v; expected %v", actual, stratified, expected)
		}
	})
	exact := ComputeFisherP(Proportion{2e8 + 2e4, 4e8}, Proportion{2e8, 4e8})
	normal := ComputeFisherP(Proportion{8e8 + 4e4, 16e8}, Proportion{8e8, 16e8})
	if math.Abs(exact-normal) > 1e-4 {
		t.Errorf("exact p = %v, normal approximation = %v; expected a difference under 1e-4", exact, normal)
	}
}

func TestComputeStratifiedFisherP_EqualsMcNemarForSingleTrials(t *testing.T) {
	pass, fail := Proportion{1, 1}, Proportion{0, 1}
	for _, counts := range [][2]int{{16, 6}, {2100, 2000}} {
		cases := append(slices.Repeat([][2]Proportion{{pass, fail}, {pass, pass}}, counts[0]),
			slices.Repeat([][2]Proportion{{fail, pass}}, counts[1])...)
		if actual, expected := ComputeStratifiedFisherP(cases),
			ComputeMcNemarP(counts[0], counts[1]); math.Abs(actual/expected-1) > 1e-3 {
			t.Errorf("p = %v, expected %v", actual, expected)
		}
	}
}

func TestComputeSignFlipP_ConvolutionMatchesEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		rates, continuous := make([]float64, maxEnumerated+6), make([]float64, maxEnumerated+6)
		for i := range rates {
			rates[i] = []float64{-1, -0.4, -1.0 / 3, -0.2, 0.2, 0.25, 0.6}[random.IntN(7)]
			continuous[i] = random.NormFloat64() - 0.3
		}
		if actual, expected := ComputeSignFlipP(rates), enumerateSignFlips(rates); math.Abs(actual-expected) > 1e-12 {
			t.Errorf("differences %v: p = %v, expected %v", rates, actual, expected)
		}
		if actual, expected := ComputeSignFlipP(continuous), enumerateSignFlips(continuous); math.Abs(actual/expected-1) > 0.03 {
			t.Errorf("differences %v: p = %v, expected %v", continuous, actual, expected)
		}
	}
}
