package search

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// words splits at punctuation, and a name at its camelCase: getHTTPStatus is get, HTTP, Status.
func words(name string) (parts []string) {
	for _, field := range strings.FieldsFunc(name, separates) {
		runes, start := []rune(field), 0
		for i := 1; i < len(runes); i++ {
			// The plural of an acronym, as in listVPCs, starts no word.
			startsWord := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && (runes[i+1] != 's' || i+2 < len(runes))
			if unicode.IsUpper(runes[i]) && (!unicode.IsUpper(runes[i-1]) || startsWord) {
				parts, start = append(parts, string(runes[start:i])), i
			}
		}
		if parts = append(parts, string(runes[start:])); start > 0 {
			parts = append(parts, field)
		}
	}
	return parts
}

func separates(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) }

// stemmer remembers stems, which cost far more to find than to look up. A stop word's is "".
type stemmer map[string]string

func (s stemmer) terms(text string) (terms []string) {
	for _, word := range words(text) {
		word = strings.ToLower(word)
		stem, known := s[word]
		if !known {
			if !isStopWord(word) {
				stem = english.Stem(word, true)
			}
			s[word] = stem
		}
		if stem != "" {
			terms = append(terms, stem)
		}
	}
	return terms
}

func isStopWord(word string) bool {
	switch word {
	case "up", "down", "off", "out": // they tell "scale up" from "scale down"
		return false
	case "please", "could", "would", "want", "need", "m", "d", "ll", "re", "ve":
		return true
	}
	return english.IsStopWord(word)
}

// Overlap counts the distinct terms of a query, and those of them that the doc has.
func Overlap(query string, d Doc) (shared, total int) {
	stems := stemmer{}
	has := stems.terms(d.Text())
	for _, term := range stems.distinct(query) {
		if total++; slices.Contains(has, term) {
			shared++
		}
	}
	return shared, total
}

func (s stemmer) distinct(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(s.terms(text))))
}
