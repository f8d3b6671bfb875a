// Package plural inflects the nouns in messages.
package plural

import "strconv"

// FormatNoun returns noun if count is 1, and its regular plural otherwise.
func FormatNoun(count int, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

// FormatCount returns, for example, "1 Pod" or "2 Pods".
func FormatCount(count int, noun string) string {
	return strconv.Itoa(count) + " " + FormatNoun(count, noun)
}
