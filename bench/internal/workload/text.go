package workload

import (
	"math/rand/v2"
	"strings"
)

// newRandom returns a generator with a fixed seed, so that every run has the same input.
func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// newWordSource returns a function that draws from wordCount random words, with the
// frequencies of natural language (Zipf's law).
func newWordSource(random *rand.Rand, wordCount int) func() string {
	words := make([]string, wordCount)
	for index := range words {
		letters := make([]byte, 3+random.IntN(8))
		for offset := range letters {
			letters[offset] = byte('a' + random.IntN(26))
		}
		words[index] = string(letters)
	}
	ranks := rand.NewZipf(random, 1.05, 2, uint64(wordCount-1))
	return func() string { return words[ranks.Uint64()] }
}

// makeText returns lineCount lines of 4 to 16 words.
func makeText(lineCount int) string {
	random := newRandom()
	getWord := newWordSource(random, 1+lineCount)
	var text strings.Builder
	for range lineCount {
		for range 3 + random.IntN(13) {
			text.WriteString(getWord())
			text.WriteByte(' ')
		}
		text.WriteString(getWord())
		text.WriteByte('\n')
	}
	return text.String()
}

// splitChunks returns a sequence of text's chunks of about 64 KiB, which end at line ends.
func splitChunks(text string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			end := min(len(rest)-1, 64<<10)
			end += strings.IndexByte(rest[end:], '\n') + 1
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// hashString is FNV-1a.
func hashString(text string) uint64 {
	hash := uint64(14695981039346656037)
	for index := range len(text) {
		hash = (hash ^ uint64(text[index])) * 1099511628211
	}
	return hash
}
