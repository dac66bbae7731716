package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest gives `; did you mean "x"?` for the known word nearest to word, or
// "" when none is near. It is meant to end a message.
func Suggest(word string, known []string) string {
	lower := strings.ToLower(word)
	limit := min(3, (len(word)+2)/3)
	best, least := "", limit+1
	for _, candidate := range known {
		if candidate == word || len(candidate) > len(word)+limit || len(word) > len(candidate)+limit {
			continue
		}
		other := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(lower, other)
		if distance == 2 && sameLetters(lower, other) {
			distance = 1
		}
		if distance < len(word) && (distance < least || distance == least && candidate < best) {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// sameLetters lets two swapped letters count as one slip.
func sameLetters(a, b string) bool {
	x, y := []byte(a), []byte(b)
	slices.Sort(x)
	slices.Sort(y)
	return slices.Equal(x, y)
}
