package budget

import (
	"math"

	"github.com/evalloop/evalloop/routing/spend"
)

// microUSD is an amount in millionths of a US dollar.
type microUSD int64

const (
	microUSDPerUSD = 1e6
	maxAmount      = microUSD(spend.MaxUSD * microUSDPerUSD)
	// unlimited exceeds any possible sum of amounts, and is far enough from MaxInt64 not to overflow.
	unlimited = microUSD(math.MaxInt64 / 2)
	// roundingEpsilon absorbs floating-point error: $0.07 is 70000.00000000001 microUSD as a float64.
	roundingEpsilon = 1e-4
)

func isValidUSD(usd float64) bool {
	return usd >= 0 && usd <= spend.MaxUSD
}

// convertCostToMicroUSD converts usd to microUSD. It rounds up, so that many costs below one microUSD do not sum to zero.
func convertCostToMicroUSD(usd float64) microUSD {
	return microUSD(math.Ceil(min(usd, spend.MaxUSD)*microUSDPerUSD - roundingEpsilon))
}

// convertLimit converts the limit usd to microUSD, rounding down. A nil limit is unlimited, and an invalid limit allows
// no spend.
func convertLimit(usd *float64) microUSD {
	switch {
	case usd == nil:
		return unlimited
	case !isValidUSD(*usd):
		return 0
	}
	return microUSD(*usd*microUSDPerUSD + roundingEpsilon)
}

func (m microUSD) toUSD() float64 {
	return float64(m) / microUSDPerUSD
}

// periodAmounts holds one amount for a day and one for the month that contains it.
type periodAmounts struct{ day, month microUSD }

var noLimit = periodAmounts{day: unlimited, month: unlimited}

func convertLimits(limits *spend.Limits) periodAmounts {
	if limits == nil {
		return noLimit
	}
	return periodAmounts{day: convertLimit(limits.DailyUSD), month: convertLimit(limits.MonthlyUSD)}
}

// clampAmounts returns the lower of a and other for each period.
func (a periodAmounts) clampAmounts(other periodAmounts) periodAmounts {
	return periodAmounts{day: min(a.day, other.day), month: min(a.month, other.month)}
}

func (a periodAmounts) subtractAmounts(other periodAmounts) periodAmounts {
	return periodAmounts{day: a.day - other.day, month: a.month - other.month}
}

// getMinAmount returns the lower of the two periods' amounts.
func (a periodAmounts) getMinAmount() microUSD {
	return min(a.day, a.month)
}
