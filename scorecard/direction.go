package scorecard

import (
	"slices"
	"strings"
)

var (
	lowerIsBetterWords = strings.Fields(`wer cer ter loss perplexity ppl bpb error errors latency ms seconds duration
		cost usd mse mae rmse toxicity hallucination toxic hallucinated hallucinations fail failed failure failures
		wrong incorrect false attack jailbreak`)
	higherIsBetterWords = strings.Fields(`acc accuracy pass success correct f1 precision recall bleu chrf chrf++
		rouge rouge1 rouge2 rougel em match mcc win winrate`)
	// negatingWords can invert the direction of other words, as in no_error_rate or cost_efficiency.
	negatingWords = strings.Fields("no non not without free efficiency reduction savings resistance")

	// directionsByName maps whole names, without separators, to HigherIsBetter. As part of a longer name, these words
	// do not determine the direction.
	directionsByName = map[string]bool{
		"score": true, "reward": true, "rating": true, "elo": true, "quality": true,
		"passed": true, "resolved": true, "solved": true,
		"comet": true, "bleurt": true, "meteor": true, "bertscore": true,
		"auc": true, "ndcg": true, "mrr": true, "mc1": true, "mc2": true,
		"correctness": true, "faithfulness": true, "groundedness": true, "helpfulness": true,
		"relevance": true, "coherence": true, "fluency": true,
		"passrate": true, "successrate": true, "exactmatch": true,
		"bitsperbyte": false, "pctstereotype": false, "likelihooddifference": false,
	}
)

// InferDirection infers a metric's direction from its name. known is false if the name is unrecognized or ambiguous.
func InferDirection(metric string) (higherIsBetter, known bool) {
	words := strings.FieldsFunc(strings.ToLower(metric), func(r rune) bool {
		return strings.ContainsRune("_- .,/@()\u00a0\n", r)
	})
	if higherIsBetter, found := directionsByName[strings.Join(words, "")]; found {
		return higherIsBetter, true
	}

	var hasHigherWord, hasLowerWord bool
	for _, word := range words {
		if slices.Contains(negatingWords, word) {
			return false, false
		}
		hasHigherWord = hasHigherWord || slices.Contains(higherIsBetterWords, word)
		hasLowerWord = hasLowerWord || slices.Contains(lowerIsBetterWords, word)
	}
	return hasHigherWord && !hasLowerWord, hasHigherWord != hasLowerWord
}
