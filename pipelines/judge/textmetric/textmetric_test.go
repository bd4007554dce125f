package textmetric_test

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/pipelines/judge/textmetric"
)

// Each sentence has an answer and two references. score is from sacreBLEU 2.6.0, against the first reference.
var sentences = []struct {
	answer, reference, secondReference string
	score                              float64
}{
	{"Ẹ káàárọ̀, ṣé àlàáfíà ni?", "Ẹ káàárọ̀ o, ṣé dáadáa ni?", "Ẹ kú àárọ̀, ṣé àlàáfíà ni?", 44.9852},
	{"Mo fe lo si oja lola.", "Mo fẹ́ lọ sí ọjà lọ́la.", "Màá lọ sọ́jà lọ́la.", 15.2945},
	{"Ụmụaka na-agụ akwụkwọ (n'ụlọ).", "Ụmụaka ahụ na-agụ akwụkwọ n'ụlọ.", "Ụmụaka nọ n'ụlọ.", 59.8118},
	{"Ɗalibai sun ƙare aikinsu!", "Ɗaliban sun gama aikinsu.", "Ɗalibai sun ƙare aiki.", 38.9306},
	{"Tôi thích cà phê sữa đá", "Tôi rất thích cà phê sữa đá.", "Mình mê cà phê", 71.0416},
	{"« Déjà\u00a0l'été », dit-elle… $5", "\"De\u0301ja\u0300 l'e\u0301te\u0301\", dit-elle. 5$", "Déjà\x1fl'été ?!", 28.8257},
	{"Bẹ́ẹ̀ni, ó dáa gan-an", "Ó", "Ó dáa", 0.0},
	{"é", "é", "e", 100.0},
	{"", "Příliš žluťoučký kůň", "Kůň", 0.0},
}

const corpusScore = 40.4654

func assertScoreWithinTolerance(t *testing.T, label string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) < 0.001) {
		t.Errorf("score of %q = %.4f, expected %.4f", label, actual, expected)
	}
}

// computeChrFScores returns the score of each row, an answer followed by its references, and then the corpus score.
func computeChrFScores(rows [][]string) (scores []float64) {
	sums := make([]float64, 24)
	for _, row := range rows {
		counts := textmetric.CountNGrams(row[0], row[1:])
		for i, count := range counts {
			sums[i] += count
		}
		scores = append(scores, textmetric.ComputeChrF(counts))
	}
	return append(scores, textmetric.ComputeChrF(sums))
}

func TestChrF_MatchesRecordedSacreBLEUScores(t *testing.T) {
	var rows [][]string
	for _, s := range sentences {
		rows = append(rows, []string{s.answer, s.reference})
	}
	scores := computeChrFScores(rows)
	for i, s := range sentences {
		assertScoreWithinTolerance(t, s.answer, scores[i], s.score)
	}
	assertScoreWithinTolerance(t, "the corpus", scores[len(rows)], corpusScore)
}

func TestChrF_MatchesSacreBLEUOnRandomSentences(t *testing.T) {
	program := os.Getenv("EVALLOOP_SACREBLEU")
	if program == "" || testing.Short() {
		t.Skip("requires EVALLOOP_SACREBLEU, and is skipped with -short")
	}
	var rows [][]string
	var words []string
	for _, s := range sentences {
		rows = append(rows, []string{s.answer, s.reference, s.secondReference})
		words = append(words, strings.Split(s.answer+" "+s.reference+" . ! (x) ..", " ")...)
	}
	random := rand.New(rand.NewPCG(6, 2))
	for range 300 {
		row := make([]string, 3)
		offset := random.IntN(len(words) - 12)
		for i := range row {
			for range 1 + random.IntN(12) {
				row[i] += words[offset+random.IntN(12)] + " "
			}
			row[i] += "ọ"
		}
		rows = append(rows, row)
	}
	var files []string
	for column := range 3 {
		var text strings.Builder
		for _, row := range rows {
			text.WriteString(row[column] + "\n")
		}
		files = append(files, filepath.Join(t.TempDir(), "text"))
		if err := os.WriteFile(files[column], []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, columnCount := range []int{2, 3} {
		var expectedScores []string
		for _, level := range [][]string{{"--sentence-level"}, nil} {
			options := []string{"-i", files[0], "-m", "chrf", "--chrf-word-order", "2", "--width", "4", "--score-only"}
			arguments := slices.Concat(files[1:columnCount], options, level)
			out, err := exec.CommandContext(t.Context(), program, arguments...).Output()
			if err != nil {
				t.Fatal(err)
			}
			expectedScores = append(expectedScores, regexp.MustCompile(`\d+\.\d+`).FindAllString(string(out), -1)...)
		}
		var selectedRows [][]string
		for _, row := range rows {
			selectedRows = append(selectedRows, row[:columnCount])
		}
		actualScores := computeChrFScores(selectedRows)
		if len(expectedScores) != len(actualScores) {
			t.Fatalf("sacreBLEU returned %d scores, expected %d", len(expectedScores), len(actualScores))
		}
		for i, text := range expectedScores {
			expected, _ := strconv.ParseFloat(text, 64)
			assertScoreWithinTolerance(t, "score "+strconv.Itoa(i), actualScores[i], expected)
		}
	}
}

func TestWER_UsesReferenceWithLowestErrorRate(t *testing.T) {
	for answer, expected := range map[string]float64{
		"the cat sat down":    0,
		"the  hat sat":        0.5,
		"":                    1,
		"oh the cat sat down": 0.25,
		"a b c d e f":         1.25,
		"a dog":               0.5,
	} {
		counts, err := textmetric.CountWordEdits(answer, []string{"the cat sat down", "a big brown dog"})
		if err != nil {
			t.Fatal(err)
		}
		assertScoreWithinTolerance(t, answer, textmetric.ComputeWER(counts), expected)
	}
}

func TestCountWordEdits_RejectsInputOverMaxWordPairs(t *testing.T) {
	long := strings.Repeat("a ", 40_000)
	if _, err := textmetric.CountWordEdits(long, []string{long}); err == nil {
		t.Error("CountWordEdits succeeded for 40,000 × 40,000 words, expected an error")
	}
}

func TestCountWordEdits_SatisfiesMetricAxioms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([abé] ){1,8}`)
		a, b, c := text.Draw(t, "a"), text.Draw(t, "b"), text.Draw(t, "c")
		countEdits := func(from, to string) float64 {
			counts, _ := textmetric.CountWordEdits(from, []string{to})
			return counts[0]
		}
		if countEdits(a, b) != countEdits(b, a) {
			t.Error("distance is not symmetric")
		}
		if countEdits(a, c) > countEdits(a, b)+countEdits(b, c) {
			t.Error("distance violates the triangle inequality")
		}
		if (countEdits(a, b) == 0) != (a == b) {
			t.Error("distance must be 0 if and only if the texts are equal")
		}
	})
}
