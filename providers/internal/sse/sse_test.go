package sse

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestReader_PreservesEventsAcrossBufferResizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var expected, actual []string
		var bursts []io.Reader
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 2*LargeBufferBytes), 1, 12).Draw(t, "sizes") {
			expected = append(expected, strings.Repeat(string(rune('a'+i)), size))
			text := "data: " + expected[i] + "\n\n"
			splitIndex := rapid.IntRange(0, len(text)).Draw(t, "split index")
			bursts = append(bursts, strings.NewReader(text[:splitIndex]), strings.NewReader(text[splitIndex:]))
		}

		reader := NewReader(io.NopCloser(io.MultiReader(bursts...)))
		defer reader.Close()
		event, err := reader.Next(true)
		for ; err == nil; event, err = reader.Next(true) {
			actual = append(actual, string(event.Data))
		}
		if !errors.Is(err, io.EOF) || !slices.Equal(actual, expected) {
			t.Fatalf("read %d events and then %v, expected %d unchanged events and io.EOF", len(actual), err, len(expected))
		}
	})
}

func TestReader_SizesBufferToLastBurst(t *testing.T) {
	const smallEvent = "data: a\n\n"
	largeEvent := "data: " + strings.Repeat("b", smallBufferBytes) + "\n\n"
	var bursts []io.Reader
	for _, text := range []string{smallEvent, smallEvent, largeEvent, smallEvent} {
		bursts = append(bursts, strings.NewReader(text))
	}

	reader := NewReader(io.NopCloser(io.MultiReader(bursts...)))
	defer reader.Close()
	for i, expected := range []int{LargeBufferBytes, smallBufferBytes, smallBufferBytes, LargeBufferBytes} {
		if _, err := reader.Next(true); err != nil || reader.buffer.Size() != expected {
			t.Errorf("event %d: buffer size = %d (error: %v), expected %d", i, reader.buffer.Size(), err, expected)
		}
	}
}
