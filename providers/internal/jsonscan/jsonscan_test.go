package jsonscan

import (
	"encoding/json"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/schema"
)

func isValidJSON(text string) bool {
	scanner := New(text)
	scanner.ReadRaw()
	return scanner.IsValid()
}

// traverseValue reads the next value recursively, iterating over every object and array, as callers do.
func traverseValue(scanner *Scanner) {
	if scanner.Peek() == '[' {
		for range scanner.ReadElements() {
			traverseValue(scanner)
		}
		return
	}
	for range scanner.ReadMembers() {
		traverseValue(scanner)
	}
}

const sample = ` {"a":[1,-0.5e+3,0,true,false,null,{},[ ]], ` +
	`"k\u0065y" : "some text, long enough for the wide loop \n\"\\\u00e9\ud83d\ude00 ọ {["} `

func assertValidityMatchesStandardLibrary(t *testing.T, text string) {
	t.Helper()
	scanner := New(text)
	traverseValue(&scanner)
	if expected := json.Valid([]byte(text)); isValidJSON(text) != expected || scanner.IsValid() != expected {
		t.Fatalf("%q: IsValid = %t after ReadRaw and %t after traversal, expected %t", text, isValidJSON(text), scanner.IsValid(), expected)
	}
}

func TestIsValid_MatchesStandardLibraryForEveryOneByteEdit(t *testing.T) {
	for i := range len(sample) + 1 {
		assertValidityMatchesStandardLibrary(t, sample[:i])
		for value := range 256 {
			prefix := sample[:i] + string([]byte{byte(value)})
			assertValidityMatchesStandardLibrary(t, prefix+sample[i:])
			assertValidityMatchesStandardLibrary(t, prefix+sample[min(i+1, len(sample)):])
		}
	}
}

func FuzzValid(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) <= 2*schema.MaxDepth {
			assertValidityMatchesStandardLibrary(t, text)
		}
	})
}

func TestScanner_DecodesStringsAndNeverUndercountsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		quoted, _ := json.Marshal(text)

		scanner := New(string(quoted))
		if actual, ok := scanner.ReadString(); !ok || actual != text {
			t.Fatalf("ReadString = %q, %t, expected %q", actual, ok, text)
		}
		scanner = New(string(quoted))
		if size := scanner.ReadSize(); size < len(text)+2 || size > 2*len(text)+2 {
			t.Fatalf("ReadSize = %d for a string of %d bytes", size, len(text))
		}
	})

	const text = "привет你好"
	scanner := New(strconv.QuoteToASCII(text))
	if actual := scanner.ReadSize(); actual != len(text)+2 {
		t.Errorf("ReadSize = %d for escaped letters, expected their UTF-8 size %d", actual, len(text)+2)
	}
}

func TestIsValid_RejectsNestingOverMaxDepth(t *testing.T) {
	for depth, expected := range map[int]bool{schema.MaxDepth: true, schema.MaxDepth + 1: false, 1_000_000: false} {
		if actual := isValidJSON(strings.Repeat("[", depth) + strings.Repeat("]", depth)); actual != expected {
			t.Errorf("depth %d: IsValid = %t, expected %t", depth, actual, expected)
		}
	}
}

func TestReadValidatedString_MatchesReadRaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		array, _ := json.Marshal(rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("\"\\a\n")))).Draw(t, "strings"))
		var actual, expected []string
		scanner := New(string(array))
		for range scanner.ReadElements() {
			actual = append(actual, scanner.ReadValidatedString())
		}
		reference := New(string(array))
		for range reference.ReadElements() {
			expected = append(expected, reference.ReadRaw())
		}
		if !slices.Equal(actual, expected) || !scanner.IsValid() {
			t.Fatalf("%s: read %q, expected %q", array, actual, expected)
		}
	})
}

// BenchmarkScan compares validation by Scanner with the fastest validation that jsontext offers.
// Both include UTF-8 validation, and neither detects duplicate keys.
func BenchmarkScan(b *testing.B) {
	const line = `The river rose overnight, and by morning the lower fields were \"a lake\", as the farmer put it.\n`
	buildRequest := func(content string, messageCount int) string {
		return `{"model":"m","messages":[` + strings.Repeat(`,{"role":"user","content":"`+content+`"}`, messageCount)[1:] + `]}`
	}
	for _, test := range []struct{ name, text string }{
		{"chunk", `{"id":"chatcmpl-1","object":"chat.completion.chunk",` +
			`"choices":[{"index":0,"delta":{"content":"Hi"},"finish_reason":null}]}`},
		{"1KB", buildRequest(strings.Repeat(line, 5), 2)},
		{"100KB", buildRequest(strings.Repeat(line, 100), 10)},
		{"1MBimage", buildRequest(strings.Repeat("iVBORw0KGgoa", 1<<20/12), 1)},
	} {
		b.Run(test.name+"/jsonscan", func(b *testing.B) {
			for b.Loop() {
				if !isValidJSON(test.text) || !utf8.ValidString(test.text) {
					b.Fatal("jsonscan rejected valid JSON")
				}
			}
		})
		b.Run(test.name+"/jsontext", func(b *testing.B) {
			value := jsontext.Value(test.text)
			for b.Loop() {
				if !value.IsValid(jsontext.AllowDuplicateNames(true)) {
					b.Fatal("jsontext rejected valid JSON")
				}
			}
		})
	}
}
