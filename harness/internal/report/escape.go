package report

import (
	"strconv"
	"strings"
	"unicode"
)

// EscapeOutput joins lines that contain user data, and escapes terminal control sequences and CI commands.
func EscapeOutput(lines ...string) string {
	var builder strings.Builder
	for _, line := range lines {
		line = strings.TrimRight(escapeLine(line), " ")
		// GitHub's runner parses a line with this prefix as a workflow command, at any indentation.
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, ":", `\x3a`, 1)
		}
		builder.WriteString(line + "\n")
	}
	return builder.String()
}

// escapeLine escapes control characters, including newlines, and the legacy workflow command prefix "##[",
// which GitHub's runner accepts anywhere in a line.
func escapeLine(text string) string {
	var builder strings.Builder
	for _, r := range strings.ReplaceAll(text, "##[", `##\x5b`) {
		if unicode.IsPrint(r) {
			builder.WriteRune(r)
		} else {
			builder.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return builder.String()
}

// truncateMiddle escapes text and limits it to maxLength runes. It removes the middle, because names and error
// messages differ most at their ends.
func truncateMiddle(text string, maxLength int) string {
	runes := []rune(escapeLine(text))
	if len(runes) <= maxLength {
		return string(runes)
	}
	suffixLength := (maxLength - 3) / 2
	return string(runes[:maxLength-3-suffixLength]) + "..." + string(runes[len(runes)-suffixLength:])
}
