// Package textmetric computes chrF++ and word error rate. Each metric has two steps, counting and scoring. One
// sentence's counts give its sentence-level score, and the sums of many sentences' counts give a corpus-level score.
package textmetric

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// chrF++ is Popović's F-score of character 1- to 6-grams and word 1- and 2-grams, with β = 2.
const (
	maxCharOrder   = 6
	maxWordOrder   = 2
	betaSquared    = 4
	countsPerOrder = 3
)

// CountNGrams returns three counts for each n-gram order: the n-grams in answer, in the reference, and in both.
// It uses the reference with the highest score.
func CountNGrams(answer string, references []string) []float64 {
	var bestCounts []float64
	answerSentence := tokenizeSentence(answer)
	for _, reference := range references {
		counts := countMatches(answerSentence, tokenizeSentence(reference))
		if bestCounts == nil || ComputeChrF(counts) > ComputeChrF(bestCounts) {
			bestCounts = counts
		}
	}
	return bestCounts
}

// ComputeChrF converts the result of CountNGrams to a score from 0 to 100. Like sacreBLEU, it skips each order for
// which the answer or the reference has no n-grams.
func ComputeChrF(counts []float64) float64 {
	var precision, recall, orderCount float64
	for ; len(counts) >= countsPerOrder; counts = counts[countsPerOrder:] {
		answerCount, referenceCount, matchCount := counts[0], counts[1], counts[2]
		if answerCount > 0 && referenceCount > 0 {
			precision += matchCount / answerCount
			recall += matchCount / referenceCount
			orderCount++
		}
	}
	if precision == 0 {
		return 0
	}

	precision /= orderCount
	recall /= orderCount
	return 100 * (1 + betaSquared) * precision * recall / (betaSquared*precision + recall)
}

// tokenSequence is a text split into characters or words. Token i is text[offsets[i]:offsets[i+1]].
type tokenSequence struct {
	text    string
	offsets []int
}

func (s tokenSequence) countNGrams(order int) int { return max(0, len(s.offsets)-order) }

func (s tokenSequence) getNGram(index, order int) string {
	return s.text[s.offsets[index]:s.offsets[index+order]]
}

type sentence struct{ chars, words tokenSequence }

func tokenizeSentence(text string) sentence {
	fields := splitFields(text)
	return sentence{chars: tokenizeChars(fields), words: tokenizeWords(fields)}
}

func tokenizeChars(fields []string) tokenSequence {
	text := strings.Join(fields, "")
	var offsets []int
	for offset := range text {
		offsets = append(offsets, offset)
	}
	return tokenSequence{text: text, offsets: append(offsets, len(text))}
}

func tokenizeWords(fields []string) tokenSequence {
	var text strings.Builder
	offsets := []int{0}
	for _, field := range fields {
		index := findPunctuationBoundary(field)
		for _, word := range [...]string{field[:index], field[index:]} {
			if word != "" {
				text.WriteString(word)
				text.WriteByte(' ')
				offsets = append(offsets, text.Len())
			}
		}
	}
	return tokenSequence{text: text.String(), offsets: offsets}
}

// splitFields splits text at whitespace. Like Python's str.split, it treats the ASCII separators 0x1c to 0x1f as
// whitespace.
func splitFields(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f })
}

// findPunctuationBoundary returns the index that splits one trailing or, failing that, one leading ASCII punctuation
// character from word. It returns 0 if there is neither.
func findPunctuationBoundary(word string) int {
	switch {
	case isASCIIPunctuation(word[len(word)-1]):
		return len(word) - 1
	case isASCIIPunctuation(word[0]):
		return 1
	}
	return 0
}

func isASCIIPunctuation(b byte) bool {
	return b < utf8.RuneSelf && (unicode.IsPunct(rune(b)) || unicode.IsSymbol(rune(b)))
}

func countMatches(answer, reference sentence) []float64 {
	counts := make([]float64, 0, countsPerOrder*(maxCharOrder+maxWordOrder))
	unmatched := make(map[string]int, reference.chars.countNGrams(1))
	appendCounts := func(answer, reference tokenSequence, maxOrder int) {
		for order := 1; order <= maxOrder; order++ {
			clear(unmatched)
			for i := range reference.countNGrams(order) {
				unmatched[reference.getNGram(i, order)]++
			}

			answerCount := answer.countNGrams(order)
			if len(unmatched) == 0 {
				answerCount = 0 // A reference that is too short for this order must not lower the corpus's precision.
			}
			matchCount := 0
			for i := range answerCount {
				if nGram := answer.getNGram(i, order); unmatched[nGram] > 0 {
					unmatched[nGram]--
					matchCount++
				}
			}
			counts = append(counts, float64(answerCount), float64(reference.countNGrams(order)), float64(matchCount))
		}
	}
	appendCounts(answer.chars, reference.chars, maxCharOrder)
	appendCounts(answer.words, reference.words, maxWordOrder)
	return counts
}
