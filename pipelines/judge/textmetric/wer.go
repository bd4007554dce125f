package textmetric

import "fmt"

// MaxWordPairs limits the product of an answer's and a reference's word counts, to which run time is proportional.
const MaxWordPairs = 1_000_000_000

// CountWordEdits returns two counts: the word edit distance between answer and the reference, and the reference's
// word count. It uses the reference with the lowest error rate. No reference may be blank.
func CountWordEdits(answer string, references []string) ([]float64, error) {
	var bestCounts []float64
	answerWords := splitFields(answer)
	for _, reference := range references {
		referenceWords := splitFields(reference)
		if int64(len(answerWords))*int64(len(referenceWords)) > MaxWordPairs {
			return nil, fmt.Errorf("%d answer words × %d reference words exceeds the limit of %d word pairs",
				len(answerWords), len(referenceWords), MaxWordPairs)
		}

		counts := []float64{float64(computeEditDistance(answerWords, referenceWords)), float64(len(referenceWords))}
		if bestCounts == nil || ComputeWER(counts) < ComputeWER(bestCounts) {
			bestCounts = counts
		}
	}
	return bestCounts, nil
}

// ComputeWER converts the result of CountWordEdits to edits per reference word. The rate can exceed 1.
func ComputeWER(counts []float64) float64 { return counts[0] / counts[1] }

// computeEditDistance returns the Levenshtein distance between two word sequences.
func computeEditDistance(source, target []string) int {
	row := make([]int, len(target)+1)
	for j := range row {
		row[j] = j
	}
	for i, sourceWord := range source {
		diagonal := row[0]
		row[0] = i + 1
		for j, targetWord := range target {
			if sourceWord != targetWord {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(target)]
}
